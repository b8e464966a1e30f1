#include "tests/support/scratch.hpp"

#include <cstdlib>
#include <filesystem>

#include "core/support/error.hpp"
#include "core/support/file.hpp"

namespace mpitap::test {

Scratch::Scratch() : path_(std::filesystem::temp_directory_path() / "mpitap-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
        throw system_error("cannot create " + path_);
    }
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::string& path) {
    const File file(path);
    std::string buffer;
    return std::string(file.read(0, file.size(), buffer));
}

void write_file(const std::string& path, std::string_view bytes) {
    File(path, O_WRONLY | O_CREAT | O_TRUNC).write(0, bytes);
}

}  // namespace mpitap::test
