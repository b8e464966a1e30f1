#include "merge/render/pieces.hpp"

#include <span>
#include <utility>

namespace mpitap::render {

Pieces::~Pieces() noexcept {
    running_.cancel();
    running_.wait();
}

void Pieces::start_piece() {
    running_.run([&piece = pieces_[started_], count = std::exchange(count_, 0)] {
        piece.bytes.clear();
        for (const Task& task : std::span(piece.tasks).first(count)) {
            task.run(&task.closure, piece.bytes);
        }
    });
    if (++started_ == pieces_.size()) {
        write_started();
    }
}

void Pieces::write_started() {
    running_.wait();
    for (const Piece& piece : std::span(pieces_).first(std::exchange(started_, 0))) {
        write_(piece.bytes.view());
    }
}

void Pieces::flush() {
    start_piece();
    write_started();
}

}  // namespace mpitap::render
