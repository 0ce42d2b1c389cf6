// Runs inside the sandboxed frame. A parsed document's own scripts never run, here or anywhere.

addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  const page = new DOMParser().parseFromString(data.html, "text/html");
  for (const unwanted of page.querySelectorAll("script, meta, link, base")) unwanted.remove();
  document.title = page.title || document.title;
  document.documentElement.lang = page.documentElement.lang || "en";
  document.head.append(...page.head.querySelectorAll("style"));
  document.body.replaceChildren(...page.body.childNodes);
  for (const figure of document.querySelectorAll("span[data-fact]")) {
    figure.tabIndex = 0;
    figure.role = "button";
  }
});

function choose(event) {
  const figure = event.target.closest("[data-fact]");
  if (figure || event.target.closest("a")) event.preventDefault();
  if (!figure) return;
  document.querySelector(".chosen")?.classList.remove("chosen");
  figure.classList.add("chosen");
  parent.postMessage({ fact: figure.dataset.fact, text: figure.textContent }, "*");
}

addEventListener("click", choose);
addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && choose(event));
