// The page's websocket to the job's front. It tells of typing, and is asked to save. It runs before the app's own scripts.
// The app's tab_*.js gives unsaved(), and may give saveNow() and onBack(isNewJob).
"use strict";
(nbferry => {
  if (window.top != window) return;
  const RECONNECT_MS = 1000, REPORT_MS = 1000, SAVE_MS = 8000, POLL_MS = 100;
  const name = crypto.getRandomValues(new Uint32Array(2)).join("-");
  let socket, reportedAt = -Infinity, wasConnected = false;
  const send = word => socket?.readyState == WebSocket.OPEN && socket.send(word);

  // Resolves to whether all was saved in time.
  nbferry.save = async () => {
    const until = performance.now() + SAVE_MS;
    if (nbferry.unsaved()) nbferry.saveNow?.();
    while (nbferry.unsaved() && performance.now() < until) await new Promise(resolve => setTimeout(resolve, POLL_MS));
    return !nbferry.unsaved();
  };

  function connect() {
    socket = new WebSocket(`ws://${location.host}/nbferry/tab?${name}`);
    socket.onmessage = ({data}) => {
      const [word, server] = data.split(" ");
      if (word == "save") return nbferry.save().then(saved => send(saved ? "saved" : "unsaved"));
      const isNewJob = server != nbferry.server;
      nbferry.server = server;
      if (wasConnected || isNewJob) nbferry.onBack?.(isNewJob);
      wasConnected = true;
    };
    socket.onclose = () => setTimeout(connect, RECONNECT_MS);
  }

  // A pointer that only passes over the page is nobody at work.
  for (const type of ["keydown", "pointerdown", "wheel", "paste"]) {
    addEventListener(type, event => {
      if (!event.isTrusted || performance.now() - reportedAt < REPORT_MS) return;
      reportedAt = performance.now();
      send("used");
    }, {capture: true, passive: true});
  }
  // A frame, such as a preview or a cell's output, keeps its events. The browser still says that it was clicked or typed in.
  setInterval(() => document.activeElement?.tagName == "IFRAME" && navigator.userActivation?.isActive && send("used"), REPORT_MS);

  // Not at once, so that the page's own files come first.
  addEventListener("load", connect);
  // A page that is kept for the Back button is frozen, and a stop would wait for its save. It reconnects when it wakes.
  addEventListener("pagehide", () => socket?.close());
})(window.nbferry);
