// Autosave and a new job's kernel, for the pages of Notebook 6.
"use strict";
addEventListener("DOMContentLoaded", () => {
  const nbferry = window.nbferry, {notebookPath, filePath} = document.body.dataset;
  if (!notebookPath && !filePath) return;

  const waiting = setInterval(() => {
    const {notebook, editor} = window.Jupyter ?? {};
    if (!notebook && !editor) return;
    clearInterval(waiting);
    const asking = () => document.body.classList.contains("modal-open");
    if (editor) {
      const autosave = new nbferry.Autosave({
        edited: () => editor.save_enabled && !editor.codemirror.isClean(editor.generation),
        save: async () => editor.save(),
        wanted: () => !asking(),
      });
      editor.codemirror.on("change", () => autosave.soon());
    }
    if (!notebook) return;

    const events = notebook.events;
    // After a question about a file that has changed, the next save is the user's.
    let declinedAt;
    const autosave = new nbferry.Autosave({
      edited: () => notebook._fully_loaded && notebook.writable && notebook.dirty,
      async save() {
        const before = notebook.last_modified, text = () => JSON.stringify(notebook.toJSON()), sent = text();
        await notebook.save_notebook(true);
        if (notebook.last_modified == before) declinedAt = before;
        // The page takes what was typed during the save for saved.
        else if (text() != sent) events.trigger("set_dirty.Notebook", {value: true});
      },
      wanted: () => notebook.autosave_interval > 0 && notebook.last_modified != declinedAt && !asking(),
    });
    events.on("set_dirty.Notebook execute.CodeCell", () => autosave.soon());
    setInterval(() => notebook.dirty && autosave.latest == undefined && autosave.soon(), nbferry.Autosave.PAUSE_MS);

    nbferry.on("new-job", () => {
      notebook.kernel?.stop_channels();
      notebook.session = null;
      notebook.start_session(notebook.kernel?.name);
    });
  }, 200);
});
