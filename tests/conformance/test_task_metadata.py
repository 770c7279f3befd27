"""The metadata and labels of MediaPipe's and the Task Library's models, as edits change what they describe."""

import io
import zipfile

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers.table import Table
from harness import Graph, convert
from test_cutting import edited, in_own_folder  # noqa: F401

# The indices of the tables' fields.
NAME, SUBGRAPHS, AUTHOR = 0, 3, 4
INPUTS, OUTPUTS, OUTPUT_GROUPS, CUSTOM = 2, 3, 8, 9
UNITS, STATS, FILES = 4, 5, 6
NORMALIZATION = 1


def packed(builder, value):
    """A dictionary is a table by field index, in which a whole number is a byte."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [packed(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    offsets = {index: packed(builder, field) for index, field in value.items() if not isinstance(field, int)}
    builder.StartObject(max(value) + 1)
    for index, field in value.items():
        if index in offsets:
            builder.PrependUOffsetTRelativeSlot(index, offsets[index], 0)
        else:
            builder.PrependUint8Slot(index, field, 0)
    return builder.EndObject()


class View:
    def __init__(self, data, position):
        self.table = Table(data, position)

    def offset(self, index):
        return self.table.Offset(4 + 2 * index)

    def text(self, index):
        return self.table.String(self.offset(index) + self.table.Pos).decode()

    def floats(self, index):
        return self.table.GetVectorAsNumpy(flatbuffers.number_types.Float32Flags, self.offset(index)).tolist()

    def child(self, index):
        return View(self.table.Bytes, self.table.Indirect(self.offset(index) + self.table.Pos))

    def children(self, index):
        at = self.offset(index)
        places = [self.table.Vector(at) + 4 * i for i in range(self.table.VectorLen(at))] if at else []
        return [View(self.table.Bytes, self.table.Indirect(place)) for place in places]


def write_detector(extra_fields=None):
    g = Graph(opset=17)
    features = g.Relu(g.Add(g.input([1, 4, 4, 3]), g.input([1])))
    model = schema.ModelT.InitFromPackedBuf(convert(g.model(g.Exp(features), g.Sigmoid(features)), "-O0"))
    normalization = {0: NORMALIZATION, 1: {0: np.float32([128]), 1: np.float32([64])}}
    subgraph = {
        INPUTS: [
            {NAME: "image", UNITS: [normalization], STATS: {0: np.float32([2]), 1: np.float32([-2])}},
            {NAME: "input1"},
        ],
        OUTPUTS: [{NAME: "location"}, {NAME: "score", FILES: [{NAME: "labels.txt"}]}],
        OUTPUT_GROUPS: [{NAME: "result", 1: ["location", "score"]}],
        CUSTOM: [{NAME: "DETECTOR_METADATA", 1: np.uint8([1, 2, 3])}],
        **(extra_fields or {}),
    }
    builder = flatbuffers.Builder()
    builder.Finish(packed(builder, {NAME: "Detector", SUBGRAPHS: [subgraph], AUTHOR: "Circlet"}), b"M001")
    model.metadata.append(schema.MetadataT("TFLITE_METADATA", len(model.buffers)))
    model.buffers.append(schema.BufferT(np.frombuffer(builder.Output(), np.uint8)))
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    with open("detector.tflite", "wb") as file:
        file.write(builder.Output())
    with zipfile.ZipFile("detector.tflite", "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")


def subgraph_after(*words):
    write_detector()
    _, file = edited("detector.tflite", *words, to="tflite")
    assert zipfile.ZipFile(io.BytesIO(file)).read("labels.txt") == b"cat\ndog\n"
    model = schema.ModelT.InitFromPackedBuf(file)
    (data,) = (
        model.buffers[entry.buffer].data.tobytes() for entry in model.metadata if entry.name == b"TFLITE_METADATA"
    )
    root = View(data, int.from_bytes(data[:4], "little"))
    assert (data[4:8], root.text(NAME), root.text(AUTHOR)) == (b"M001", "Detector", "Circlet")
    return root.children(SUBGRAPHS)[0]


def names_in(subgraph, index):
    return [each.text(NAME) for each in subgraph.children(index)]


def test_the_descriptions_follow_a_new_order_and_new_names():
    words = ["--new-output=Sigmoid3_0", "--new-output=Exp2_0", "--rename=input1=gain", "--rename=Exp2_0=boxes"]
    subgraph = subgraph_after(*words)
    assert (names_in(subgraph, INPUTS), names_in(subgraph, OUTPUTS)) == (["image", "gain"], ["score", "location"])
    assert names_in(subgraph.children(OUTPUTS)[0], FILES) == ["labels.txt"]
    assert (names_in(subgraph, OUTPUT_GROUPS), names_in(subgraph, CUSTOM)) == (["result"], ["DETECTOR_METADATA"])


def test_what_describes_a_removed_tensor_goes_with_it():
    subgraph = subgraph_after("--new-output=Relu1_0", "--new-output=Sigmoid3_0", "--freeze=input1=0")
    assert (names_in(subgraph, INPUTS), names_in(subgraph, OUTPUTS)) == (["image"], ["Relu1_0", "score"])
    assert names_in(subgraph, OUTPUT_GROUPS) == names_in(subgraph, CUSTOM) == []


@pytest.mark.parametrize(
    ("mean", "deviation", "left_to_do", "extremes"),
    [("128", "64", ([0], [1]), ([256], [0])), ("1,2,3", "2", ([96, 64, 32], [32] * 3), ([5, 6, 7], [-3, -2, -1]))],
)
def test_a_picture_is_not_normalized_twice(mean, deviation, left_to_do, extremes):
    image = subgraph_after(f"--input-mean={mean}", f"--input-std={deviation}").children(INPUTS)[0]
    options, stats = image.children(UNITS)[0].child(1), image.child(STATS)
    assert (options.floats(0), options.floats(1)) == left_to_do
    assert (stats.floats(0), stats.floats(1)) == extremes


def test_metadata_of_a_later_schema_is_kept_unless_it_would_be_wrong():
    write_detector({12: "from the future"})
    assert b"from the future" in edited("detector.tflite", to="tflite")[1]
    report, file = edited("detector.tflite", "--new-output=Relu1_0", to="tflite")
    assert b"TFLITE_METADATA" not in file
    assert "cannot follow the edits" in report["problems"][-1]["message"]
