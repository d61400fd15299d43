// Fills the page.

function showContents() {
  for (const section of document.querySelectorAll("section:not([hidden])")) {
    const heading = Object.assign(section.querySelector("h2"), { tabIndex: -1 });
    const onclick = () => moveTo(section, heading);
    byId("contents").append(element("button", { onclick }, heading.textContent));
  }
}

// Paper cannot be unfolded, so everything but the list's cases is opened for it.
function unfoldForPrinting() {
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = document.querySelectorAll("section:not(#list) details:not([open])");
    for (const node of folded) node.open = true;
  });
  addEventListener("afterprint", () => {
    for (const node of folded) node.open = false;
  });
}

const operators = worstOperatorsFirst();
showRecord();
showLayers();
showGroups();
showMissing();
showMatrix(operators);
showAccuracy(operators);
showFilters();
showContents();
unfoldForPrinting();
followAddress(showView);
