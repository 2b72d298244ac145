#include "apps/compiler/meaning/evidence.h"

#include <random>

#include "apps/compiler/graph/copy.h"
#include "apps/compiler/onnx/metadata.h"
#include "apps/compiler/passes/passes.h"
#include "apps/compiler/trial.h"

namespace pipit::compiler {
namespace {

vision::Table table_in(const vision::Outputs& outputs, const Columns& columns) {
  const vision::Table table = outputs.table(columns.output);
  return columns.is_transposed ? table.transposed() : table;
}

/// Runs the graph on a picture of coloured blocks, which has edges and flat areas as a photo has.
Results run_on_a_picture(const Graph& graph, const std::optional<VisionOptions>& vision) {
  constexpr int32_t side = 256, block = 32, blocks = side / block;
  std::array<uint8_t, size_t{3} * blocks * blocks> colours{};
  std::ranges::generate(colours, std::mt19937(1));
  std::vector<uint8_t> pixels;
  for (ptrdiff_t y = 0; y < side; ++y) {
    for (ptrdiff_t x = 0; x < side; ++x)
      std::copy_n(&colours[3 * (y / block * blocks + x / block)], 3, std::back_inserter(pixels));
  }

  Graph own;
  copy_graph(graph, own);
  optimize(own);
  Context context;
  const Status status = context.create_cpu();
  require(status.ok(), "{}", status.message());
  Trial trial(assign_layouts(own), context, vision);
  return Results(trial.run(
      pipit_frame{.format = PIPIT_RGB, .width = side, .height = side, .planes = {pixels.data()}}));
}

}  // namespace

vision::ImageInput image_input_of(const Graph& graph) {
  vision::ImageInput input;
  require_ok(vision::as_image_input,
             graph.inputs.empty() ? pipit_tensor{} : tensor_of(graph.inputs[0]), input);
  return input;
}

Evidence::Evidence(const Graph& graph, const OnnxModel& model, const Options& options)
    : graph_(graph),
      model_(model),
      options_(options),
      input_(image_input_of(graph)),
      shapes_(graph.outputs, {}) {}

std::string Evidence::metadata(std::string_view key) const { return metadata_of(model_, key); }

void Evidence::refuse_shapes(const char* needs) const {
  pipit_error error{};
  shapes().fail_to_fit(needs, &error);
  throw Refusal(error.message);
}

Columns Evidence::whole(int output) const {
  return {.output = output, .count = shapes().table(output).columns};
}

const ProbedOutput& Evidence::probed(int output) {
  if (probed_.empty()) probed_ = probe(graph_);
  return probed_[output];
}

void Evidence::for_each(const Columns& columns, const std::function<void(ptrdiff_t)>& visit) const {
  const vision::Table table = table_in(shapes(), columns);
  for (ptrdiff_t row = 0; row < table.rows; ++row) {
    for (ptrdiff_t column = columns.first; column < columns.first + columns.count; ++column)
      visit(row * table.row_stride + column * table.column_stride);
  }
}

Range Evidence::possible(const Columns& columns) {
  const std::vector<Range>& ranges = probed(columns.output).ranges;
  Range range;
  for_each(columns, [&](ptrdiff_t at) { range.add(ranges[at]); });
  return range;
}

bool Evidence::varies(const Columns& columns) {
  const std::vector<Range>& ranges = probed(columns.output).ranges;
  bool does_vary = false;
  for_each(columns, [&](ptrdiff_t at) { does_vary |= ranges[at].low < ranges[at].high; });
  return does_vary;
}

bool Evidence::has_anchors(const Columns& columns) {
  const std::vector<float>& at_rest = probed(columns.output).at_rest;
  std::vector<float> column;
  for_each(columns, [&](ptrdiff_t at) { column.push_back(at_rest[at]); });
  // The stride of a level changes only a few times, and a place changes from row to row.
  return std::unique(column.begin(), column.end()) - column.begin() > std::ssize(column) / 8;
}

vision::Outputs Evidence::trial_outputs() {
  if (!trial_) trial_ = run_on_a_picture(graph_, options_.vision);
  return trial_->for_image(input_);
}

vision::Table Evidence::trial_table(const Columns& columns) {
  return table_in(trial_outputs(), columns);
}

Range Evidence::seen(const Columns& columns) {
  const vision::Table table = trial_table(columns);
  Range range;
  for (int32_t row = 0; row < table.rows; ++row) {
    for (int32_t column = columns.first; column < columns.first + columns.count; ++column)
      range.add(table.at(row, column));
  }
  return range;
}

}  // namespace pipit::compiler
