// What tests of every part share.
#pragma once

#include <gtest/gtest.h>

#include "builder/text.h"
#include "support/error.h"

namespace circlet {

// The message of the Error that `action` throws; a failure if it throws none.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  ADD_FAILURE() << "no error was thrown";
  return {};
}

inline testing::AssertionResult mentions(std::string_view text, std::string_view part) {
  return text.contains(part) ? testing::AssertionSuccess()
                             : testing::AssertionFailure() << "'" << part << "' is not in: " << text;
}

inline Bytes bytes_of(std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

}  // namespace circlet
