#include "host.h"

#include "support/error.h"

namespace circlet {
namespace {

val failure(const char* kind, const char* message) {
  val error = val::object();
  error.set("kind", kind);
  error.set("message", std::string(message));
  val outcome = val::object();
  outcome.set("error", error);
  return outcome;
}

}  // namespace

HostSource::HostSource(std::string name, val reader)
    : Source(std::move(name), static_cast<uint64_t>(reader["size"].as<double>())), reader_(std::move(reader)) {}

void HostSource::fetch(uint64_t offset, std::span<std::byte> out) const {
  reader_.call<void>("read", static_cast<double>(offset), view_of(out));
}

val view_of(std::span<const std::byte> bytes) {
  return val(emscripten::typed_memory_view(bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data())));
}

val outcome_of(const std::function<val()>& action) {
  try {
    val outcome = val::object();
    outcome.set("value", action());
    return outcome;
  } catch (const UsageError& error) {
    return failure("usage", error.what());
  } catch (const Unsupported& error) {
    return failure("unsupported", error.what());
  } catch (const Error& error) {
    return failure("model", error.what());
  } catch (const std::bad_alloc&) {
    return failure("memory", "Circlet ran out of memory");
  } catch (const std::exception& error) {
    return failure("crash", error.what());
  }
}

}  // namespace circlet
