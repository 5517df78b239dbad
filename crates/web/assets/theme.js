// Light or dark. The system decides until the button is pressed, since a projector often wants
// the other one. A plain script in the head, so that the wrong theme never flashes.

const root = document.documentElement;
root.dataset.theme = sessionStorage.getItem("theme") ?? "";

addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme")?.addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    sessionStorage.setItem("theme", root.dataset.theme);
  });
});
