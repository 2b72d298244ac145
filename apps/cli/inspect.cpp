#include "apps/cli/describe.h"
#include "apps/cli/session.h"

namespace pipit::cli {
namespace {

using Ports = flatbuffers::Vector<flatbuffers::Offset<fb::Port>>;

void print_ports(std::string_view role, const fb::Program& program, const Ports* ports) {
  for (int index = 0; index < size_of(ports); ++index) {
    const fb::Port& port = *ports->Get(index);
    const Tensor tensor = decode_tensor(program, port.tensor());
    const fb::Quantization* scale = port.quantization();
    fmt::println("  {:<6} {}: {} {}{}", role, port.name()->string_view(),
                 io::type_name(tensor.type), shape_of(tensor),
                 scale == nullptr ? ""
                                  : fmt::format(", scale {}, zero point {}", scale->scale(),
                                                scale->zero_point()));
  }
}

void print_program(Session& session, const fb::Program& program) {
  session.select(program);
  fmt::println("\nprogram for {}", fb::EnumNameDevice(program.device()));
  print_ports("input", program, program.inputs());
  print_ports("output", program, program.outputs());
  fmt::println("  arena  {} bytes, for a peak of {} live bytes", program.arena_bytes(),
               program.live_bytes());
  for (size_t index = 0; const fb::Step* step : *program.steps()) {
    fmt::println("  {:>5}  {:<64} {:<30} {}", index, describe(decode_step(program, *step)),
                 session.kernel_of(index), nodes_of(*step));
    ++index;
  }
}

}  // namespace

void inspect(const InspectArguments& arguments) {
  Session session(open_model(arguments.model), arguments.settings);
  const pipit_model& file = *session.model().get();
  const fb::Model& model = description_of(file);
  fmt::println("{}: {}, with {} of constants and {} labels", arguments.model,
               describe_bytes(file.size), describe_bytes(constants_of(file).size()),
               session.model().label_count());
  print_ports("state", *model.programs()->Get(0), model.state_inputs());
  print_ports("fixed", *model.programs()->Get(0), model.fixed_inputs());
  for (const fb::Program* program : session.programs()) print_program(session, *program);
  const pipit_memory& memory = session.memory();
  fmt::println("\nmemory on {} threads: {} = arena {} + scratch {} + packed weights {} + state {}",
               session.threads(), describe_bytes(memory.block_bytes),
               describe_bytes(memory.arena_bytes), describe_bytes(memory.scratch_bytes),
               describe_bytes(memory.packed_bytes), describe_bytes(memory.state_bytes));
}

}  // namespace pipit::cli
