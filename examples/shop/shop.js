document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);

// Planted: a late notice pushes the catalogue down.
setTimeout(() => {
  const banner = document.createElement("div");
  banner.className = "notice";
  banner.textContent = "Free delivery until Sunday";
  document.getElementById("catalogue")?.before(banner);
}, 500);
