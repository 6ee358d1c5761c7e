// Runs the column_sums program from C++: cpp_host PATH/TO/column_sums
#include <iostream>
#include <vector>

#include <tilestitch/tilestitch.h>

int main(int count, char** words) try {
  ts::LoadOptions options;
  options.constants["columns"] = "128";
  const ts::Program program = ts::Device("cpu").load(count > 1 ? words[1] : "column_sums", options);

  const std::vector<float> x(1000 * 128, 1.0F);
  const ts::Results results = program({{"x", ts::Array(x.data(), {1000, 128})}, {"scale", 0.5}});
  std::cout << results.at("total").data<float>()[0] << " from " << program.stats().tasks << " tasks\n";
} catch (const ts::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
