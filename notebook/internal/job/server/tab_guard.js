// Keeps the page's requests, with its token and its unsaved edits, from another account that takes the port while nbferry is
// closed. The broker puts the same proof into all its messages, and the page never sends that back.
"use strict";
window.nbferryGuard = (() => {
  // Browsers refuse to connect to port 1.
  const NOWHERE = "127.0.0.1:1";
  // A page that has never met the broker, as over the user's own tunnel, has no proof and holds nothing back.
  let proof, inDoubt = false, waiting = [];

  const settle = ours => waiting.splice(0).forEach(resolve => resolve(ours));
  // Unlike URL, a link does not throw on a malformed address.
  const isLocal = href => Object.assign(document.createElement("a"), {href}).host == location.host;
  const isHeld = address => inDoubt && isLocal(address);

  // A request that has been let through can stay inside the browser for a while, and connect after later ones.
  const underWay = new Set();
  function track(address, done) {
    const forget = () => underWay.delete(done);
    if (isLocal(address)) underWay.add(done), done.then(forget, forget);
    return done;
  }
  const firstEvent = (target, ...names) => new Promise(resolve => names.forEach(name => target.addEventListener(name, resolve, {once: true})));
  const drained = () => Promise.allSettled(underWay);

  // Resolves to whether the next status socket found the broker.
  const nextVerdict = () => new Promise(resolve => (waiting.push(resolve), drained().then(() => guard.hurry?.())));

  const usualFetch = fetch;
  window.fetch = async (request, ...rest) => {
    const address = request?.url ?? request;
    if (isHeld(address) && !await nextVerdict()) throw new TypeError("Failed to fetch");
    return track(address, usualFetch(request, ...rest));
  };

  const {open, send} = XMLHttpRequest.prototype, addresses = new WeakMap();
  Object.assign(XMLHttpRequest.prototype, {
    open(...parts) {
      addresses.set(this, parts[1]);
      return open.apply(this, parts);
    },
    send(...body) {
      const address = addresses.get(this), go = () => {
        send.apply(this, body);
        if (this.readyState != this.DONE) track(address, firstEvent(this, "loadend"));
      };
      if (!isHeld(address)) return go();
      nextVerdict().then(ours => ours ? go() : this.dispatchEvent(new ProgressEvent("error")));
    },
  });

  window.WebSocket = new Proxy(WebSocket, {
    construct: (Socket, [address, ...rest], As) =>
      Reflect.construct(Socket, [isHeld(address) && new URL(address, location).pathname != "/nbferry/status" ? `ws://${NOWHERE}/` : address, ...rest], As),
  });

  // An app's pages load some of their scripts only when they are needed.
  const source = Object.getOwnPropertyDescriptor(HTMLScriptElement.prototype, "src");
  Object.defineProperty(HTMLScriptElement.prototype, "src", {
    ...source,
    set(address) {
      source.set.call(this, isHeld(address) ? `http://${NOWHERE}/` : address);
      // One that is not put into the page never loads.
      queueMicrotask(() => this.isConnected && track(address, firstEvent(this, "load", "error")));
    },
  });

  // tab_status.js tells it of the status socket, and sets hurry.
  const guard = {
    drained,
    isFromBroker(message) {
      proof ??= message.proof;
      if (message.proof != proof) return false;
      inDoubt = false;
      settle(true);
      return true;
    },
    socketClosed(wasBrokers) {
      inDoubt = Boolean(proof);
      if (!wasBrokers) settle(false);
    },
  };
  return guard;
})();
