// Opens a figure as large as the window, or larger on a phone, where it can then be scrolled.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a.enlarge");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const image = (link.querySelector("img") ?? link.closest(".exhibit").querySelector("img")).cloneNode();
  const close = Object.assign(document.createElement("button"), { textContent: "Close" });
  const dialog = Object.assign(document.createElement("dialog"), { className: "enlarged" });
  dialog.append(close, image);
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
});
