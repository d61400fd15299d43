// A view is the list's filters, order, page and opened case. The address is its only store.

const viewInAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (view) =>
  `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
const viewLink = (view, ...children) => element("a", { href: addressOf(view) }, ...children);

let onView;

// A step of the history has a state once it was shown. The browser then restores its scrolling.
function go(address, { replace = false, reveal = false } = {}) {
  const isNew = !replace && address !== (location.hash || "#");
  history[isNew ? "pushState" : "replaceState"]("shown", "", address);
  return onView(viewInAddress(), reveal);
}

// Calls `show(view, reveal)` now and whenever the address changes.
function followAddress(show) {
  onView = show;
  function arrive() {
    const reveal = !history.state && location.hash !== "";
    history.replaceState("shown", "");
    show(viewInAddress(), reveal);
  }
  addEventListener("popstate", arrive);
  // The browser would scroll nowhere for a link to the address that it already has.
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.getAttribute("href"), { reveal: true });
  });
  arrive();
}
