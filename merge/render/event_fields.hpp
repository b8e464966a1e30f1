// Which fields an event shows, decided once for every dump format and for the exports' arguments.
//
// A sink has number(key, int64), real(key, double), word(key, Word), flag(key), begin_list(key),
// end_list(), begin_item() and end_item(). Keys come in the order of their declaration, and the
// items of a list have Key::item.
#pragma once

#include <algorithm>
#include <array>

#include "merge/render/vocabulary.hpp"

namespace mpitap::render {

// clang-format off
#define MPITAP_EVENT_KEYS(X) \
    X(rank) X(thread) X(call) X(start_ns) X(end_ns) X(site) X(name) X(amount) X(comm) X(comm_name) \
    X(window) X(file) X(new_comm) X(peer) X(root) X(tag) X(source) X(receive_tag) X(sent_bytes) \
    X(received_bytes) X(probed_bytes) X(op) X(request) X(on_request) X(code) X(level) X(repeats) \
    X(inside_ns) X(nested) X(error) X(polled) X(awaited) X(completed) X(started) X(partners_in) \
    X(partners_out) X(callers) X(cancelled)
// clang-format on

#define MPITAP_ENUMERATOR(key) key,
#define MPITAP_NAME(key) std::string_view(#key),
enum class Key : std::uint8_t { MPITAP_EVENT_KEYS(MPITAP_ENUMERATOR) item };
inline constexpr std::array key_names{MPITAP_EVENT_KEYS(MPITAP_NAME)};
#undef MPITAP_ENUMERATOR
#undef MPITAP_NAME

constexpr std::string_view name_of(Key key) { return key_names[static_cast<std::size_t>(key)]; }

template <typename Sink>
class EventFields {
public:
    EventFields(const Vocabulary& words, Sink& sink) : words_(words), sink_(sink) {}

    void site(const Record& record) {
        if (record.site != no_site) {
            sink_.word(Key::site, Vocabulary::of_site(record.site));
        }
    }

    /// Everything after the site.
    void details(const Event& event) {
        const Record& head = *event.head;
        if (head.is_annotation()) {
            annotation(head);
            return;
        }
        const Parts parts(event);
        objects(head.comm, parts.first(Part::created));
        operation(head, parts.first(Part::receive_half));
        if (const Record* subject = parts.first(Part::subject)) {
            request(Key::on_request, *subject);
        }
        outcome(head);
        lists(head, parts);
        callers(head.site);
    }

private:
    class Parts {
    public:
        explicit Parts(const Event& event) : all_(event.parts()) {
            for (const Record& part : all_) {
                present_ |= 1U << static_cast<unsigned>(part.part);
            }
        }

        [[nodiscard]] std::span<const Record> all() const { return all_; }
        [[nodiscard]] bool has(Part kind) const {
            return (present_ >> static_cast<unsigned>(kind) & 1U) != 0;
        }
        [[nodiscard]] const Record* first(Part kind) const {
            const auto is_kind = [&](const Record& part) { return part.part == kind; };
            return has(kind) ? &*std::find_if(all_.begin(), all_.end(), is_kind) : nullptr;
        }

    private:
        std::span<const Record> all_;
        unsigned present_ = 0;
    };

    void annotation(const Record& head) {
        sink_.word(Key::name, words_.of_name(head.tag));
        if (head.call == Call::counter || head.call == Call::parameter) {
            sink_.real(Key::amount, head.amount());
        }
    }

    void objects(std::uint32_t used, const Record* created) {
        if (used != no_comm) {
            const Comm& object = words_.job().comms[used];
            const bool is_comm = object.kind == CommKind::communicator;
            communicator(is_comm ? used : object.parent);
            if (!is_comm) {
                made_object(used);
                return;
            }
        }
        if (created != nullptr && created->comm != no_comm) {
            made_object(created->comm);
        }
    }

    void communicator(std::uint32_t comm) {
        if (comm != no_comm) {
            sink_.number(Key::comm, comm);
            if (!words_.job().comms[comm].name.empty()) {
                sink_.word(Key::comm_name, words_.of_comm(comm));
            }
        }
    }

    void made_object(std::uint32_t object) {
        const CommKind kind = words_.job().comms[object].kind;
        if (kind == CommKind::file) {
            sink_.word(Key::file, words_.of_comm(object));
        } else {
            sink_.number(kind == CommKind::window ? Key::window : Key::new_comm, object);
        }
    }

    /// Of a head or of a `started` part.
    void operation(const Record& record, const Record* receive_half) {
        const CallInfo& call = info(record.call);
        peer_or_tag(call.has(roles::root) ? Key::root : Key::peer, record.peer);
        if (!call.is_collective() && call.kind != Kind::abort && call.kind != Kind::control) {
            peer_or_tag(Key::tag, record.tag);
        }
        if (receive_half != nullptr) {
            peer_or_tag(Key::source, receive_half->peer);
            peer_or_tag(Key::receive_tag, receive_half->tag);
        }
        if (!record.is(flags::folded)) {
            bytes(Key::sent_bytes, record.sent_bytes);
            bytes(call.is_probe() ? Key::probed_bytes : Key::received_bytes,
                  (receive_half != nullptr ? *receive_half : record).received_bytes);
        }
        if (record.op != Op::none) {
            sink_.word(Key::op, Vocabulary::of(record.op));
        }
        request(Key::request, record);
    }

    void outcome(const Record& head) {
        const Kind kind = info(head.call).kind;
        if (kind == Kind::abort || kind == Kind::control) {
            sink_.number(kind == Kind::abort ? Key::code : Key::level, head.tag);
        }
        if (head.is(flags::folded)) {
            sink_.number(Key::repeats, head.repeats());
            sink_.number(Key::inside_ns, head.inside());
        }
        if (head.is(flags::nested)) {
            sink_.flag(Key::nested);
        }
        if (head.failure != Failure::none) {
            sink_.word(Key::error, Vocabulary::of(head.failure));
        }
    }

    void lists(const Record& head, const Parts& parts) {
        const Kind kind = info(head.call).kind;
        const bool succeeded = !head.is(flags::folded) && head.failure == Failure::none;
        const bool completes = kind == Kind::wait || (kind == Kind::test && succeeded);
        if (parts.has(Part::awaited)) {
            list(head.is(flags::folded) ? Key::polled : Key::awaited, parts, Part::awaited);
        }
        if (parts.has(Part::completed) || (completes && head.returned())) {
            list(Key::completed, parts, Part::completed);
        }
        if (parts.has(Part::started)) {
            list(Key::started, parts, Part::started);
        }
        if (parts.has(Part::partner_in)) {
            list(Key::partners_in, parts, Part::partner_in);
        }
        if (parts.has(Part::partner_out)) {
            list(Key::partners_out, parts, Part::partner_out);
        }
    }

    void list(Key key, const Parts& parts, Part kind) {
        sink_.begin_list(key);
        for (const Record& part : parts.all()) {
            if (part.part != kind) {
                continue;
            }
            if (kind == Part::awaited) {
                request(Key::item, part);
            } else if (kind == Part::completed) {
                completion(part);
            } else if (kind == Part::started) {
                posting(part);
            } else {
                peer_or_tag(Key::item, part.peer);
            }
        }
        sink_.end_list();
    }

    void completion(const Record& part) {
        sink_.begin_item();
        request(Key::request, part);
        peer_or_tag(Key::peer, part.peer);
        peer_or_tag(Key::tag, part.tag);
        bytes(Key::received_bytes, part.received_bytes);
        if (part.is(flags::cancelled)) {
            sink_.flag(Key::cancelled);
        }
        sink_.end_item();
    }

    void posting(const Record& part) {
        sink_.begin_item();
        sink_.word(Key::call, Vocabulary::of(part.call));
        site(part);
        objects(part.comm, nullptr);
        operation(part, nullptr);
        sink_.end_item();
    }

    void callers(std::uint32_t site) {
        const std::vector<Site>& sites = words_.job().sites;
        if (site != no_site && sites[site].caller != no_site) {
            sink_.begin_list(Key::callers);
            while ((site = sites[site].caller) != no_site) {
                sink_.word(Key::item, Vocabulary::of_site(site));
            }
            sink_.end_list();
        }
    }

    void peer_or_tag(Key key, std::int32_t value) {
        if (value >= 0) {
            sink_.number(key, value);
        } else if (value != absent) {
            sink_.word(key, Vocabulary::of_special(value));
        }
    }

    void bytes(Key key, std::int64_t value) {
        if (value >= 0) {
            sink_.number(key, value);
        }
    }

    void request(Key key, const Record& record) {
        if (record.request != no_request) {
            sink_.number(key, static_cast<std::int64_t>(record.request));
        }
    }

    const Vocabulary& words_;
    Sink& sink_;
};

}  // namespace mpitap::render
