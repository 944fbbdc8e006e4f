// Takes two kinds of waiting out of JupyterLab 4's start. Where either does not fit, Lab starts as it would without.
"use strict";
nbferry.neverThrows(() => {
  const config = JSON.parse(document.getElementById("jupyter-config-data")?.textContent ?? "{}");
  if (config.appName != "JupyterLab" || !config.appVersion?.startsWith("4.")) return;

  // Lab begins with a dozen questions, most of which wait for the answer to the last. They are asked here, behind its
  // scripts. An answer is used only while it is fresh and the page has changed nothing. Otherwise Lab asks for itself.
  const FRESH_MS = 3000;
  // How often Lab asks each as it starts.
  const QUESTIONS = {
    "api/kernelspecs": 2,
    "api/me": 2,
    "lab/api/settings": 1,
    "api/kernels": 1,
    "api/sessions": 1,
    ...config.terminalsAvailable && {"api/terminals": 1},
    "lab/api/workspaces": 1,
    "lab/api/translations/default": 1,
    "lab/api/translations": 1,
    "api/contents?content=1&hash=0": 1,
    [`lab/api/workspaces/${encodeURIComponent(config.workspace ?? "default")}`]: 1,
  };
  const usualFetch = fetch, answers = new Map();

  async function ask(address) {
    const headers = config.token ? {Authorization: `token ${config.token}`} : {};
    const response = await usualFetch(address, {cache: "no-store", priority: "low", headers}), body = await response.blob();
    return response.status == 200 && !response.redirected && {body, headers: response.headers, at: Date.now()};
  }

  // By the time that the core has come, the other scripts have been asked for.
  document.addEventListener("load", function onCore({target}) {
    if (!target.src?.includes("/jlab_core.")) return;
    document.removeEventListener("load", onCore, true);
    for (const [path, uses] of Object.entries(QUESTIONS)) {
      const address = location.origin + config.baseUrl + path;
      answers.set(address, {uses, coming: ask(address).catch(() => false)});
    }
  }, true);

  let changed = false;
  window.fetch = async (request, options) => {
    changed ||= (options?.method ?? request?.method ?? "GET") != "GET";
    // Lab ends each address with the time, to get past caches.
    const address = !changed && request instanceof Request && request.url.replace(/[?&]\d+$/, ""), early = answers.get(address);
    if (early && !--early.uses) answers.delete(address);
    const answer = early && await early.coming;
    return answer && Date.now() - answer.at < FRESH_MS ? new Response(answer.body, {headers: answer.headers}) : usualFetch(request, options);
  };

  // Having loaded its workspace, Lab saves it again once it has been unchanged for a while, and shows no file and no launcher
  // until then. The save still happens, but only the layout and the plugins are waited for. A clone has to be saved before it is opened.
  nbferry.onApp = ({commands, restored, allPluginsActivated}) => {
    const {execute} = commands, ready = Promise.all([restored, allPluginsActivated]).then(() => {});
    commands.execute = function (id, args, ...rest) {
      const done = execute.call(this, id, args, ...rest);
      return id == "apputils:load-statedb" && !args?.search?.includes("clone") ? Promise.race([done, ready]) : done;
    };
  };
})();
