// The mouse and the keyboard on the diagram. Each gesture becomes a command, which workbench.py carries out.

const send = (command, more = {}) => emitEvent("workspace", { do: command, ...more });

function under(element) {
  const node = element?.closest?.(".canvas [data-node]"), edge = element?.closest?.(".canvas .edge");
  return { node: node?.dataset.node ?? null, edge: edge ? [edge.dataset.parent, edge.dataset.child] : null };
}

// Dragging from a node's port draws a line, and letting go on another node connects the two.
function connect(port, start) {
  const parent = under(port).node, line = document.createElement("div");
  line.className = "connecting";
  document.body.append(line);
  const dragging = new AbortController(), options = { signal: dragging.signal };
  const follow = ({ clientX, clientY }) => {
    const across = clientX - start.clientX, down = clientY - start.clientY;
    line.style.cssText = `left:${start.clientX}px;top:${start.clientY}px;width:${Math.hypot(across, down)}px;`
      + `rotate:${Math.atan2(down, across)}rad`;
  };
  const finish = ({ clientX, clientY }) => {
    dragging.abort();
    line.remove();
    const { node } = under(document.elementFromPoint(clientX, clientY));
    if (node && node !== parent) send("connect", { parent, node });
  };
  addEventListener("pointermove", follow, options);
  addEventListener("pointerup", finish, options);
  addEventListener("pointercancel", finish, options);
}

addEventListener("pointerdown", (event) => {
  const canvas = event.target.closest(".canvas");
  if (!canvas || (event.target === canvas && (event.offsetX >= canvas.clientWidth || event.offsetY >= canvas.clientHeight))) return;
  event.preventDefault();
  canvas.focus();
  if (event.target.matches(".port")) connect(event.target, event);
  else send("choose", under(event.target));
});

let dragged = null;
addEventListener("dragstart", ({ target }) => (dragged = target.dataset?.item ?? null));
addEventListener("dragover", (event) => dragged && event.target.closest(".canvas") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!dragged || !event.target.closest(".canvas")) return;
  event.preventDefault();
  send("drop", { item: dragged, ...under(event.target) });
});

// By the key's place, which stays the same when the keyboard is set to Korean.
const ANYWHERE = { KeyS: "save", Enter: "run" }, OUTSIDE_TEXT = { KeyZ: "undo", KeyY: "redo", KeyD: "copy" };

function commandFor({ target, code, key, ctrlKey, metaKey, shiftKey }) {
  if (ctrlKey || metaKey) {
    const typing = target.closest("input, textarea, .cm-editor");
    return ANYWHERE[code] ?? (typing ? null : code === "KeyZ" && shiftKey ? "redo" : OUTSIDE_TEXT[code]);
  }
  if (!target.matches(".canvas")) return null;
  return key.startsWith("Arrow") ? "step" : { Delete: "delete", Backspace: "delete", Escape: "choose" }[key];
}

addEventListener("keydown", (event) => {
  const command = document.querySelector(".canvas") && commandFor(event);
  if (!command) return;
  event.preventDefault();
  event.stopPropagation();
  send(command, { key: event.key });
}, { capture: true });

// A newly chosen node is scrolled into view.
let seen = null;
new MutationObserver(() => {
  const chosen = document.querySelector(".canvas .node.chosen:not(.ghost)") ?? document.querySelector(".canvas .node.chosen");
  if (chosen && chosen.dataset.node !== seen) chosen.scrollIntoView({ block: "nearest", inline: "nearest" });
  seen = chosen?.dataset.node;
}).observe(document.body, { childList: true, subtree: true });
