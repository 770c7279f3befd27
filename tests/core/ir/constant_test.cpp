#include "ir/constants/constant.h"

#include <cstring>
#include <numeric>
#include <random>

#include "formats/write_plan.h"
#include "harness.h"

namespace circlet {
namespace {

// int32 values 0, 1, 2... of any length, which records how it is read.
class Counter final : public Source {
 public:
  explicit Counter(uint64_t count) : Source("counter", count * 4) {}

  mutable uint64_t bytes_read = 0;
  mutable uint64_t largest_read = 0;

 private:
  void fetch(uint64_t offset, std::span<std::byte> out) const override {
    bytes_read += out.size();
    largest_read = std::max<uint64_t>(largest_read, out.size());
    for (size_t i = 0; i < out.size() / 4; ++i) {
      const auto value = static_cast<int32_t>(offset / 4 + i);
      std::memcpy(&out[i * 4], &value, 4);
    }
  }
};

Constant counting(const std::shared_ptr<Counter>& source, const Dims& dims) {
  return {DType::INT32, dims, {source, 0, source->size()}};
}

Constant counting(const Dims& dims) { return counting(std::make_shared<Counter>(element_count(dims)), dims); }

std::vector<int32_t> read_part(const Constant& constant, uint64_t first, size_t count) {
  std::vector<int32_t> part(count);
  constant.read(first * 4, std::as_writable_bytes(std::span(part)));
  return part;
}

TEST(Constant, BuildsRecipesWithoutReading) {
  const auto source = std::make_shared<Counter>(6);
  const Constant filter = counting(source, {2, 3}).transposed({1, 0}).scaled(0, Array::of<float>({1, 10, 100}));
  EXPECT_EQ(source->bytes_read, 0);
  EXPECT_EQ(filter.to_vector<float>(), (std::vector<float>{0, 3, 10, 40, 200, 500}));
}

TEST(Constant, ShiftsAndScalesAlongTheLastAxis) {
  const Constant scaled = counting({2, 2}).scaled(-1, Array::of<float>({2, 3}), Array::of<float>({-1}));
  EXPECT_EQ(scaled.to_vector<float>(), (std::vector<float>{-2, 0, 2, 6}));
}

TEST(Constant, KeepsAContiguousSliceAsARangeOfItsFile) {
  const Constant rows = counting({4, 3}).sliced({1, 0}, {2, 3}, {1, 1});
  ASSERT_NE(rows.range(), nullptr);
  EXPECT_EQ(rows.range()->offset, 12);
}

TEST(Constant, ReadsAnyPartOfAnyView) {
  std::mt19937 random(3);
  for (int round = 0; round < 60; ++round) {
    Dims dims(1 + random() % 4);
    for (int64_t& size : dims) size = 1 + static_cast<int64_t>(random() % 9);
    // Long enough, now and then, to need several tiles and strided reads.
    if (round % 4 == 0) dims[random() % dims.size()] = 6000;
    Dims begin, sizes, steps;
    for (const int64_t size : dims) {
      const int64_t step = std::array{1, 1, 2, -1, -3}[random() % 5];
      const int64_t first = static_cast<int64_t>(random() % size);
      begin.push_back(first);
      steps.push_back(step);
      sizes.push_back((step > 0 ? size - 1 - first : first) / std::abs(step) + 1);
    }
    Permutation order = identity_permutation(std::ssize(dims));
    std::ranges::shuffle(order, random);
    const Constant view = counting(dims).sliced(begin, sizes, steps).transposed(order);

    const int64_t first = static_cast<int64_t>(random() % view.count());
    const std::vector<int32_t> part = read_part(view, first, 1 + random() % (view.count() - first));
    const Dims strides = strides_of(dims);
    const Dims view_strides = strides_of(view.dims());
    for (int64_t i = 0; i < std::ssize(part); ++i) {
      int64_t expected = 0;
      for (size_t axis = 0; axis < dims.size(); ++axis) {
        const int64_t index = (first + i) / view_strides[axis] % view.dims()[axis];
        expected += (begin[order[axis]] + index * steps[order[axis]]) * strides[order[axis]];
      }
      ASSERT_EQ(part[i], expected) << cat(dims, " from ", begin, " by ", steps, " as ", order, " at ", first + i);
    }
  }
}

TEST(Constant, TransposesATensorPastFourGigabytesInSmallReads) {
  const auto source = std::make_shared<Counter>(int64_t{30000} * 40000);
  const std::vector<int32_t> last_row =
      read_part(counting(source, {30000, 40000}).transposed({1, 0}), int64_t{39999} * 30000, 30000);
  EXPECT_EQ(last_row.front(), 39999);
  EXPECT_EQ(last_row.back(), 30000 * 40000 - 1);
  EXPECT_LT(source->bytes_read, 1 << 20);
}

TEST(Constant, UnpacksFourBitValuesFromAnOddPlace) {
  const Constant packed(DType::INT4, {4}, {memory_source("nibbles", bytes_of("\xf1\x87")), 0, 2});
  EXPECT_EQ(read_part(packed.cast(DType::INT32), 1, 3), (std::vector<int32_t>{-1, 7, -8}));
}

TEST(Constant, SaturatesFloatsAndWrapsIntegers) {
  EXPECT_EQ(Array::of<float>({1e20F, -1.9F, NAN}).to_vector<int32_t>(), (std::vector<int32_t>{INT32_MAX, -1, 0}));
  EXPECT_EQ(Array::of<int32_t>({257, -1}).to_vector<uint8_t>(), (std::vector<uint8_t>{1, 255}));
}

TEST(Constant, RefusesDataOfTheWrongLength) {
  EXPECT_TRUE(mentions(error_of([] { counting(std::make_shared<Counter>(5), {2, 3}); }), "20 bytes"));
}

TEST(Constant, NamesAMissingDataFileOnlyWhenItIsRead) {
  const Constant weights = Constant(DType::FLOAT32, {2, 2}, {missing_source("w.bin"), 0, 16}).transposed({1, 0});
  EXPECT_FALSE(weights.is_available());
  EXPECT_TRUE(mentions(error_of([&] { weights.load(); }), "'w.bin' is missing"));
}

TEST(WritePlan, GivesTheSameBytesInPartsOfAnySize) {
  WritePlan plan;
  plan.append(bytes_of("abc"));
  plan.append(counting({5, 7}).transposed({1, 0}));
  plan.append_zeros(9);
  const Bytes whole = plan.bytes();
  for (const uint64_t budget : {1, 7, 16, 50}) {
    Bytes pieced(plan.size());
    for (uint64_t at = 0; at < plan.size(); at = plan.chunk_end(at, budget)) {
      plan.read(at, std::span(pieced).subspan(at, plan.chunk_end(at, budget) - at));
    }
    EXPECT_EQ(pieced, whole) << budget;
  }
}

}  // namespace
}  // namespace circlet
