import { data } from "./data.js";
import { byId, element } from "./dom.js";
import { fillSections } from "./sections.js";
import { startTimeline } from "./timeline.js";

const theme = document.documentElement.classList;
theme.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
byId("theme").onclick = () => {
  theme.toggle("dark");
  dispatchEvent(new Event("themechange"));
};

document.title = `${data.program} - mpitap report`;
byId("program").textContent = data.program;
fillSections();
startTimeline();
for (const section of document.querySelectorAll("section:not(:empty)")) {
  const link = element("a", "", section.getAttribute("aria-label") ?? "");
  link.href = `#${section.id}`;
  byId("contents").append(link);
}
