#include "apps/compiler/meaning/yolo_family.h"

#include "vision/grid.h"

namespace pipit::compiler {
namespace {

using fb::Decoder;

bool is_rtdetr(const Evidence& evidence) { return evidence.metadata("head") == "RTDETRDecoder"; }

Decoder family_of(Evidence& evidence) {
  const auto [rank, dims] = evidence.shapes().shape(0);
  if (rank == 0 || rank == 1 || evidence.metadata("task") == "classify") return Decoder::classes;
  if (is_rtdetr(evidence)) return Decoder::rtdetr;
  if (rank != 2) return Decoder::yolov8;

  const vision::CellGrid grid(evidence.input());
  const int32_t rows = dims[0], columns = dims[1];
  const bool is_end_to_end = evidence.metadata("end2end") == "True";
  // A YOLOv5 of one class has six columns too, but a row for each of a cell's three anchors.
  if (!is_end_to_end && grid.has_cells(rows, 3)) return Decoder::yolov5;
  if (grid.has_cells(columns)) return Decoder::yolov8;
  if (is_end_to_end) return Decoder::rows;
  if (columns == 6 && (!grid.has_cells(rows) || evidence.possible({.first = 5}).is_whole))
    return Decoder::rows;
  if (rows < columns || (grid.has_cells(rows) && columns == 4 + evidence.label_count()))
    return Decoder::yolov8;
  refuse(
      "--preset yolo cannot tell which family gives an output of [{}, {}]; add --decoder yolov8 if "
      "the scores follow the box, --decoder yolox if an objectness comes between them, or "
      "--decoder rtdetr --fit stretch for RT-DETR; YOLOX itself needs --preset yolox",
      rows, columns);
}

}  // namespace

void settle_yolo_preset(Evidence& evidence, VisionOptions& vision) {
  if (vision.picks_yolo_family) vision.decoder = family_of(evidence);
  if (vision.picks_fit && is_rtdetr(evidence)) vision.fit = fb::Fit::stretch;
  if (vision.decoder != Decoder::classes) return;
  // YOLOv5's exporter writes the stride but no task.
  require(!vision.picks_yolo_family || vision.mean != VisionOptions{}.mean ||
              evidence.metadata("stride").empty() || !evidence.metadata("task").empty(),
          "it is a YOLOv5 classifier, which takes ImageNet's mean and std; give --preset imagenet "
          "--crop 1");
  if (vision.picks_fit) vision.fit = fb::Fit::crop;
  if (vision.picks_filter) vision.antialias = true;
}

}  // namespace pipit::compiler
