// The commands for one case, each with a button that copies it.

function commandFor(template, id) {
  return template
    .replaceAll(report.commands.filter, () => `^${id.replaceAll(".", "[.]")}$`)
    .replaceAll(report.commands.id, () => id);
}

function commandRow(name, id) {
  const text = code(commandFor(report.commands[name], id));
  const button = element("button", { className: "copy on-screen", ariaLive: "polite" }, "Copy");
  button.title = `Copy the ${name} command`;
  button.onclick = () => {
    getSelection().selectAllChildren(text);
    // navigator.clipboard is absent where a CI server gives the page over plain HTTP.
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  button.onblur = () => { button.textContent = "Copy"; };
  return [name, element("div", { className: `command ${name}` }, text, button)];
}

const commandRows = ({ id, failed }) => [
  commandRow("rerun", id),
  failed && report.commands.shrink && commandRow("shrink", id),
];
