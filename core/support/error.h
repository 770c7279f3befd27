// Errors that a user can act on. Anything else that is thrown is a fault in Circlet.
#pragma once

#include <stdexcept>

#include "support/text.h"

namespace circlet {

// A problem with the model, the shapes or a file.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The model is valid, but asks for something that Circlet or the target format cannot do.
struct Unsupported : Error {
  using Error::Error;
};

// The request itself is malformed, whatever the model.
struct UsageError : Error {
  using Error::Error;
};

// A file that could be opened can no longer be read. That is no fault of the model, so it is not an Error: the code
// that blames an Error on a node, or gives up on a rewrite, lets this pass.
struct ReadFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Exception>
[[noreturn]] [[gnu::noinline]] void throw_with(std::initializer_list<TextPart> message) {
  throw Exception(text_of(message));
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw_with<Error>({TextPart(parts)...});
}

template <class... Parts>
[[noreturn]] void unsupported(const Parts&... parts) {
  throw_with<Unsupported>({TextPart(parts)...});
}

template <class... Parts>
[[noreturn]] void misuse(const Parts&... parts) {
  throw_with<UsageError>({TextPart(parts)...});
}

template <class... Parts>
[[noreturn]] void bug(const Parts&... parts) {
  throw_with<std::logic_error>({TextPart(parts)...});
}

}  // namespace circlet
