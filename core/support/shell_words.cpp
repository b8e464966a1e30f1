#include "core/support/shell_words.hpp"

#include <string_view>
#include <utility>

namespace mpitap::inline support {
namespace {

class ShellSplitter {
public:
    explicit ShellSplitter(const ShellWord& script) : script_(script), text_(script.text) {}

    std::vector<ShellCommand> split() {
        while (at_ < text_.size()) {
            if (skip("\\\n")) {
                continue;
            }
            if (is_next(" \t")) {
                end_word();
                ++at_;
            } else if (is_next(";&|()\n")) {
                end_word();
                commands_.emplace_back();
                ++at_;
            } else {
                take_part();
            }
        }
        end_word();
        return std::move(commands_);
    }

private:
    /// One character, or one quoted stretch.
    void take_part() {
        in_word_ = true;
        if (skip("'")) {
            take_until("'", [&] { take(); });
        } else if (skip("$'")) {
            take_until("'", [&] { take_escaped(); });
        } else if (skip("\"")) {
            take_until("\"", [&] { take_expanded(); });
        } else {
            take_expanded();
        }
    }

    void take_expanded() {
        if (skip("`")) {
            take_until("`", [&] { take_escaped(); });
        } else if (skip("$(")) {
            take_nested('(', ')');
            skip(")");
        } else if (text_.substr(at_).starts_with("${")) {
            take();
            take();
            take_nested('{', '}');
        } else {
            take_escaped();
        }
    }

    void take_nested(char opening, char closing) {
        for (int depth = 0; at_ < text_.size() && (depth > 0 || text_[at_] != closing); take()) {
            depth += text_[at_] == opening ? 1 : text_[at_] == closing ? -1 : 0;
        }
    }

    template <typename Take>
    void take_until(std::string_view end, const Take& take_next) {
        while (at_ < text_.size() && !skip(end)) {
            take_next();
        }
    }

    void take_escaped() {
        skip("\\");
        take();
    }

    void take() {
        if (at_ < text_.size()) {
            word_.text += text_[at_];
            word_.origins.push_back(script_.origins[at_++]);
        }
    }

    void end_word() {
        if (std::exchange(in_word_, false)) {
            commands_.back().push_back(std::exchange(word_, {}));
        }
    }

    [[nodiscard]] bool is_next(std::string_view characters) const {
        return characters.find(text_[at_]) != std::string_view::npos;
    }

    bool skip(std::string_view part) {
        const bool found = text_.substr(at_).starts_with(part);
        at_ += found ? part.size() : 0;
        return found;
    }

    const ShellWord& script_;
    std::string_view text_;
    std::size_t at_ = 0;
    std::vector<ShellCommand> commands_{1};
    ShellWord word_;
    bool in_word_ = false;
};

}  // namespace

std::vector<ShellCommand> shell_commands(const ShellWord& script) {
    return ShellSplitter(script).split();
}

}  // namespace mpitap::inline support
