#include "show/dump.h"

#include <fmt/format.h>
#include <tilestitch/error.h>

#include "base/zip.h"
#include "show/json.h"

namespace tilestitch::show {
namespace {

constexpr int kDumpVersion = 1;

struct NamedTensor {
  std::string name;
  Element element;
  std::vector<int64_t> shape;
  std::string_view bytes;
};

struct TypeNames {
  const char* npy;
  const char* safetensors;
};

// What a format has no name for is written as its bytes. NumPy's gets bfloat16 as the same values in float32.
constexpr TypeNames names_of(Element element) {
  constexpr TypeNames kNames[] = {{"<f4", "F32"}, {"<f2", "F16"},     {"<f4", "BF16"},    {"|b1", "BOOL"},
                                  {"|i1", "I8"},  {"<i2", "I16"},     {"<i4", "I32"},     {"<i8", "I64"},
                                  {"|u1", "U8"},  {"<u2", "U16"},     {"<u4", "U32"},     {"<u8", "U64"},
                                  {"<f8", "F64"}, {"|u1", "F8_E4M3"}, {"|u1", "F8_E5M2"}, {"|u1", "F8_E8M0"}};
  return kNames[static_cast<size_t>(element <= Element::Float8E8M0 ? element : Element::UInt8)];
}

std::string suffix_of(const std::filesystem::path& file) {
  std::string suffix = file.extension();
  for (char& letter : suffix) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return suffix;
}

std::vector<NamedTensor> tensors_of(const run::TaskDump& dump) {
  std::vector<NamedTensor> tensors;
  for (size_t index = 0; index < dump.arguments.size(); ++index) {
    const run::DumpedArgument& argument = dump.arguments[index];
    const std::string name = fmt::format("arg{}", index + 1);
    const std::vector<int64_t> shape(argument.region.shape, argument.region.shape + argument.region.rank);
    tensors.push_back(
        {argument.is_tensor ? name + ".before" : name, argument.element, shape, argument.before});
    if (argument.is_tensor) tensors.push_back({name + ".after", argument.element, shape, argument.after});
  }
  return tensors;
}

template <class... Integers>
std::string little_endian(Integers... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

std::string safetensors_bytes(const run::TaskDump& dump) {
  Json header = {{"__metadata__", {{"version", std::to_string(kDumpVersion)}, {"task", dump.description}}}};
  std::string data;
  for (const NamedTensor& tensor : tensors_of(dump)) {
    header[tensor.name] = {{"dtype", names_of(tensor.element).safetensors},
                           {"shape", tensor.shape},
                           {"data_offsets", {data.size(), data.size() + tensor.bytes.size()}}};
    data += tensor.bytes;
  }
  std::string text = show::dump(header);
  text.append(-text.size() % sizeof(uint64_t), ' ');
  return little_endian(uint64_t{text.size()}) + text + data;
}

std::string npy_bytes(const NamedTensor& tensor) {
  constexpr size_t kAlignment = 64, kPreambleBytes = 10;
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{})}}", names_of(tensor.element).npy,
                  fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
  header.append(-(kPreambleBytes + header.size() + 1) % kAlignment, ' ').append("\n");
  std::string bytes = "\x93NUMPY" + little_endian(uint16_t{1}, static_cast<uint16_t>(header.size())) + header;
  if (tensor.element != Element::BFloat16) return bytes.append(tensor.bytes);
  for (size_t at = 0; at < tensor.bytes.size(); at += 2)
    bytes.append(2, '\0').append(tensor.bytes.substr(at, 2));
  return bytes;
}

std::string npz_bytes(const run::TaskDump& dump, const std::filesystem::path& file) {
  std::vector<NamedTensor> tensors = tensors_of(dump);
  const std::string version = little_endian(int32_t{kDumpVersion});
  tensors.push_back({"version", Element::Int32, {}, version});

  std::vector<ZipMember> members;
  size_t bytes = 0;
  for (const NamedTensor& tensor : tensors) {
    members.push_back({tensor.name + ".npy", npy_bytes(tensor)});
    bytes += members.back().bytes.size();
    if (bytes > INT32_MAX)
      throw Error(fmt::format("cannot write {}: a .npz dump holds up to 2 GiB; name a .safetensors file",
                              file.string()));
  }
  return zip_bytes(members);
}

}  // namespace

bool names_tensors(const std::filesystem::path& file) {
  return suffix_of(file) == ".npz" || suffix_of(file) == ".safetensors";
}

std::string dump_bytes(const run::TaskDump& dump, const std::filesystem::path& file) {
  return suffix_of(file) == ".npz" ? npz_bytes(dump, file) : safetensors_bytes(dump);
}

}  // namespace tilestitch::show
