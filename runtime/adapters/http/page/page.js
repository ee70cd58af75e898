const token = new URLSearchParams(location.hash.slice(1)).get("token");
history.replaceState(null, "", "/");
const response = await fetch("/api/status", { headers: { Authorization: `Bearer ${token}` } });
const text = document.createElement("pre");
text.textContent = JSON.stringify(await response.json(), null, 2);
document.querySelector("main")?.append(text);

export {};
