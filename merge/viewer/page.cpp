#include "merge/viewer/page.hpp"

#include "core/support/text.hpp"

namespace mpitap::viewer {
namespace {

#include "report_page.inc"

}  // namespace

std::string page_with(std::string_view data) {
    std::string page(page_before_data);
    // Without a '<', no string can end the script element.
    for (const std::string_view piece : split(data, '<')) {
        page.append(piece.data() == data.data() ? "" : "\\u003c").append(piece);
    }
    return page.append(page_after_data);
}

}  // namespace mpitap::viewer
