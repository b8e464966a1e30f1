#include "merge/cli/command.hpp"

namespace mpitap::cli {

Options operator+(Options first, const Options& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

void Arguments::add(const std::string& name, std::string value) {
    values_[name].push_back(std::move(value));
}

std::optional<std::string> Arguments::value(std::string_view name) const {
    return has(name) ? std::optional(values(name).back()) : std::nullopt;
}

const std::vector<std::string>& Arguments::values(std::string_view name) const {
    static const std::vector<std::string> none;
    const auto found = values_.find(name);
    return found == values_.end() ? none : found->second;
}

}  // namespace mpitap::cli
