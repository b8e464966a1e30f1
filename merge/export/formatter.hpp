// Formatting is most of the cost of an export, so all threads share it.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/support/pipeline.hpp"
#include "merge/render/buffer.hpp"

namespace mpitap::exports {

class Formatter {
public:
    explicit Formatter(const render::Write& write) : write_(write) {}

    /// Calls `format(item, buffer)` for each item on any thread, and writes the output in order.
    template <typename Items, typename Format>
    void write(const Items& items, const Format& format) {
        const std::size_t pieces = (items.size() + items_in_piece - 1) / items_in_piece;
        for (std::size_t done = 0; done < pieces; done += pieces_.size()) {
            pipeline("", std::min(pieces - done, pieces_.size()), [&](std::size_t piece) -> Sequel {
                const auto rest = std::span(items).subspan((done + piece) * items_in_piece);
                render::Buffer& out = pieces_[piece].bytes;
                out.clear();
                for (const auto& item : rest.first(std::min(rest.size(), items_in_piece))) {
                    format(item, out);
                }
                return [this, &out] { write_(out.view()); };
            });
        }
    }

private:
    /// Their output stays in the core's cache until it is written.
    static constexpr std::size_t items_in_piece = 512;

    struct alignas(64) Piece {
        render::Buffer bytes;
    };

    const render::Write& write_;
    std::vector<Piece> pieces_ = std::vector<Piece>(64);
};

}  // namespace mpitap::exports
