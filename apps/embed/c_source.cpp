#include "apps/embed/c_source.h"

#include <fmt/format.h>

#include <cstring>

namespace pipit::embed {
namespace {

constexpr std::string_view header = R"(/* Written by `pipit embed`. */
#ifndef {NAME}_EMBEDDED_H
#define {NAME}_EMBEDDED_H

#include <pipit/pipit.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* For pipit_model_load. */
extern const uint64_t {name}_model[];
#define {NAME}_MODEL_BYTES {model_bytes}U

/* The only library that its instance needs. */
extern const pipit_kernel_library {name}_kernels;

/* Enough for its instance on any CPU, with a context of up to this many threads. */
#define {NAME}_BLOCK_BYTES {block_bytes}U
#define {NAME}_MAX_THREADS {max_threads}

#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view source = R"(/* Written by `pipit embed`. */
#include "{name}.h"

#include <pipit/kernel_library.h>

{declarations}
static const pipit_kernel* const kernels[] = {{
{addresses}    NULL}};

const pipit_kernel_library {name}_kernels = {{"{name}", kernels, {count}, NULL}};

/* As words, which a compiler reads many times as fast as bytes. */
_Alignas(PIPIT_BLOCK_ALIGNMENT) const uint64_t {name}_model[] = {{)";

}  // namespace

std::string c_header(const std::string& name, size_t model_bytes, const Needs& needs,
                     int max_threads) {
  std::string capitals = name;
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
  return fmt::format(header, fmt::arg("name", name), fmt::arg("NAME", capitals),
                     fmt::arg("model_bytes", model_bytes),
                     fmt::arg("block_bytes", needs.block_bytes),
                     fmt::arg("max_threads", max_threads));
}

std::string c_source(const std::string& name, std::span<const std::byte> model,
                     const Needs& needs) {
  std::string declarations, addresses;
  for (const std::string& symbol : needs.kernels) {
    declarations += fmt::format("extern const pipit_kernel {};\n", symbol);
    addresses += fmt::format("    &{},\n", symbol);
  }
  std::string text =
      fmt::format(source, fmt::arg("name", name), fmt::arg("declarations", declarations),
                  fmt::arg("addresses", addresses), fmt::arg("count", needs.kernels.size()));
  for (size_t at = 0; at < model.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &model[at], std::min(sizeof word, model.size() - at));
    fmt::format_to(std::back_inserter(text), "{}{:#x},", at % 32 == 0 ? "\n" : "", word);
  }
  return text + "\n};\n";
}

}  // namespace pipit::embed
