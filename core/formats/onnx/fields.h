// The numbers of the fields that the writer touches, from onnx.proto.
#pragma once

#include <cstdint>

namespace circlet::onnx::field {

constexpr uint32_t kIrVersion = 1, kModelGraph = 7, kModelFunction = 25;
constexpr uint32_t kFunctionNode = 7, kFunctionAttribute = 11;
constexpr uint32_t kGraphNode = 1, kInitializer = 5, kGraphInput = 11, kGraphOutput = 12, kValueInfo = 13,
                   kSparseInitializer = 15;
constexpr uint32_t kNodeInput = 1, kNodeOutput = 2, kNodeOperator = 4, kNodeAttribute = 5;
constexpr uint32_t kAttributeInteger = 3, kAttributeTensor = 5, kAttributeGraph = 6, kAttributeIntegers = 8,
                   kAttributeTensors = 10, kAttributeGraphs = 11, kAttributeKind = 20, kAttributeSparseTensor = 22,
                   kAttributeSparseTensors = 23;
constexpr uint32_t kSparseTensorValues = 1, kSparseTensorIndices = 2;
constexpr uint32_t kTensorDims = 1, kTensorType = 2, kTensorName = 8, kRawData = 9, kExternalData = 13;
constexpr uint32_t kName = 1, kInfoType = 2, kTensorKind = 1, kElementType = 1, kShape = 2, kDim = 1, kDimValue = 1,
                   kDimParam = 2;
constexpr uint32_t kKey = 1, kValue = 2;

// Whether this field of a graph is a ValueInfoProto.
constexpr bool is_value_info(uint32_t number) {
  return number == kGraphInput || number == kGraphOutput || number == kValueInfo;
}

}  // namespace circlet::onnx::field
