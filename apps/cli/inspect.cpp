#include "apps/cli/describe.h"
#include "apps/cli/described_gpu.h"
#include "apps/cli/session.h"
#include "runtime/kernel_choice.h"
#include "schema/simplify.h"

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

/// `kernel_of` describes the kernel of a step.
void print_program(const fb::Program& program,
                   const std::function<std::string(size_t)>& kernel_of) {
  fmt::println("\nprogram for {}", fb::EnumNameDevice(program.device()));
  print_ports("input", program, program.inputs());
  print_ports("output", program, program.outputs());
  fmt::println("  arena  {} bytes, for a peak of {} live bytes", program.arena_bytes(),
               program.live_bytes());
  for (size_t index = 0; const fb::Step* step : *program.steps()) {
    fmt::println("  {:>5}  {:<64} {:<30} {}", index, describe(decode_step(program, *step)),
                 kernel_of(index), nodes_of(*step));
    ++index;
  }
}

void print_file(const std::string& path, const Model& file) {
  const fb::Model& model = description_of(*file.get());
  fmt::println("{}: {}, with {} of constants and {} labels", path, describe_bytes(file.get()->size),
               describe_bytes(constants_of(*file.get()).size()), file.label_count());
  if (*file.version() != '\0') fmt::println("  version {}", file.version());
  if (const fb::Program& last = **model.programs()->rbegin(); last.device() == Device::training) {
    fmt::println("  trains {} tensors in {} steps, with {} of state and an arena of {}",
                 size_of(last.parameters()), last.steps()->size(),
                 describe_bytes(last.trained_bytes()), describe_bytes(last.arena_bytes()));
  }
  print_ports("state", *model.programs()->Get(0), model.state_inputs());
  print_ports("fixed", *model.programs()->Get(0), model.fixed_inputs());
}

void print_instance(Session& session) {
  for (const fb::Program* program : session.programs()) {
    session.select(*program);
    print_program(*program, [&](size_t step) {
      return session.kernel_of(step) + (session.joins_next(step) ? ", joins next" : "");
    });
  }
  const pipit_memory& memory = session.memory();
  fmt::println("\nmemory on {}: {} = arena {} + scratch {} + packed weights {} + state {}",
               session.backend().describe(), describe_bytes(memory.block_bytes),
               describe_bytes(memory.arena_bytes), describe_bytes(memory.scratch_bytes),
               describe_bytes(memory.packed_bytes), describe_bytes(memory.state_bytes));
  if (memory.device_bytes > 0)
    fmt::println("and {} on the device", describe_bytes(memory.device_bytes));
}

void print_plans(const fb::Model& model, const InspectArguments& arguments) {
  const auto gpu = describe_gpu(arguments.cuda_device);
  const Libraries libraries = choose_libraries(Device::cuda, arguments.settings.kernels);
  int programs = 0, unplanned = 0;
  for (const fb::Program* program : *model.programs()) {
    if (program->device() != Device::cuda) continue;
    ++programs;
    print_program(*program, [&](size_t index) -> std::string {
      const Step step = simplified(decode_step(*program, *program->steps()->Get(index)));
      const Choice choice =
          step.output().elements() > 0 ? choose_kernel(step, libraries, *gpu) : Choice{};
      // The plain kernel would run a product too, but a hundred times too slowly.
      if (choice.kernel == nullptr || (has_weights(step.op) && is_floating(step.output().type) &&
                                       choice.library == libraries.back())) {
        ++unplanned;
        return "NO PLAN";
      }
      return fmt::format("{}:{}, workspace {}", choice.library->name,
                         choice.offer.plan != nullptr ? choice.offer.plan : choice.kernel->name,
                         describe_bytes(choice.offer.scratch_bytes));
    });
  }
  if (programs == 0) fail("the model has no program for cuda; compile it for that device");
  if (unplanned > 0) fail("{} steps have no plan on {}", unplanned, arguments.cuda_device);
}

}  // namespace

void inspect(const InspectArguments& arguments) {
  Model model = open_model(arguments.model);
  print_file(arguments.model, model);
  if (!arguments.cuda_device.empty()) {
    print_plans(description_of(*model.get()), arguments);
    return;
  }
  Session session(std::move(model), arguments.settings);
  print_instance(session);
}

}  // namespace pipit::cli
