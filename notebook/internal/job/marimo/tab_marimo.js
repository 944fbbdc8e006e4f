// marimo saves a second after each edit, unless the user has turned that off or the notebook has no name yet.
"use strict";
(nbferry => {
  if (window.top != window) return;
  const button = () => document.getElementById("save-button");
  nbferry.unsaved = () => Boolean(button()?.className.includes("yellow"));
  nbferry.saveNow = () => button().click();

  // Its socket to the kernel gives up after ten tries, which is less than a closed lid takes.
  const sockets = new Set(), listen = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (...parts) {
    if (parts[0] == "open" && typeof this?.reconnect == "function") sockets.add(this);
    return listen.apply(this, parts);
  };
  nbferry.onBack = () => sockets.forEach(socket => socket.readyState != WebSocket.OPEN && socket.url.includes("/ws?") && socket.reconnect());

  // Its own buttons and gauges are in the corners.
  const style = document.createElement("style");
  style.textContent = "#nbferry-item { right: 50% !important; transform: translateX(50%); }";
  document.head.append(style);
})(window.nbferry);
