package testbed

import (
	"archive/zip"
	"fmt"
	"strings"
	"testing"
)

// AddWheel puts a package into a folder of the user's home. Its one module has the version as its attribute "version".
func (u *User) AddWheel(t testing.TB, folder, name, version string, requires ...string) {
	t.Helper()
	info := name + "-" + version + ".dist-info/"
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)
	for _, requirement := range requires {
		metadata += "Requires-Dist: " + requirement + "\n"
	}
	var wheel strings.Builder
	archive := zip.NewWriter(&wheel)
	for path, text := range map[string]string{
		name + "/__init__.py": fmt.Sprintf("version = %q\n", version), name + "/deep/rare.py": "",
		info + "METADATA": metadata, info + "RECORD": "", info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
	} {
		file, err := archive.Create(path)
		must(t, err)
		_, err = file.Write([]byte(text))
		must(t, err)
	}
	must(t, archive.Close())
	u.WriteFile(t, fmt.Sprintf("%s/%s-%s-py3-none-any.whl", folder, name, version), wheel.String())
}

// LiveIn gives the user the home of someone who has used the cluster for years. Their own module "thesis", on
// PYTHONPATH, and their package "handy", in ~/.local, each have answer = 42. Their Jupyter adds the header X-Mine.
func (u *User) LiveIn(t testing.TB) {
	t.Helper()
	const local, old = ".local/lib/python3.11/site-packages/", "old/lib/python2.7/site-packages/"
	const config = `for app in c.ServerApp, c.NotebookApp:
    app.tornado_settings = {"headers": {"X-Mine": "kept"}, "token": "", "ws_ping_interval": 0}
    app.contents_manager_class = "jupytext.TextFileContentsManager"
    app.kernel_spec_manager_class = "nb_conda_kernels.CondaKernelSpecManager"
    app.reraise_server_extension_failures = True
c.ServerApp.jpserver_extensions = c.NotebookApp.nbserver_extensions = {"jupyterlab_git": True}
c.FileContentsManager.post_save_hook = "my_hooks.after_save"
c.MappingKernelManager.default_kernel_name = "old"
c.KernelManager.transport = "tcp"
c.KernelManager.ip = "0.0.0.0"
c.LabApp.app_dir = "/gone"
`
	for name, text := range map[string]string{
		local + "handy.py":                                 "answer = 42",
		local + "traitlets/__init__.py":                    "from collections import Mapping",
		local + "gone.pth":                                 "/gone\nimport __editable___gone_finder\n",
		old + "tornado/__init__.py":                        "print 'old'",
		old + "tornado-9.dist-info/METADATA":               "Metadata-Version: 2.1\nName: tornado\nVersion: 9\n",
		old + "typing.py":                                  "print 'old'",
		"code/thesis.py":                                   "answer = 42",
		".local/share/jupyter/kernels/python3/kernel.json": `{"argv": ["/gone/bin/python", "-m", "ipykernel", "-f", "{connection_file}"], "display_name": "old"}`,
		".local/share/jupyter/kernels/old/kernel.json":     `{"argv": ["/gone/bin/R", "{connection_file}"], "display_name": "old"}`,
		".local/share/jupyter/kernels/cut/kernel.json":     `{"argv": [`,
		".jupyter/jupyter_server_config.py":                config,
		".jupyter/jupyter_notebook_config.py":              config,
		".jupyter/lab/workspaces/default":                  "",
		".ipython/profile_default/startup/mine.py":         "greeting = 'hello'",
		".ipython/profile_default/ipython_config.py":       "c.InteractiveShellApp.extensions = ['gone']",
		".bashrc":       "export EDITOR=vi\n[ -f ~/.fzf.bash ] && source ~/.fzf.bash\n",
		".bash_profile": "export PYTHONPATH=$PYTHONPATH:~/old/lib/python2.7/site-packages:~/code JUPYTERLAB_DIR=~/gone\n",
	} {
		u.WriteFile(t, name, text)
	}
	u.Admin(t, "cd "+u.Home+"; chmod -R a+rX .jupyter .ipython .local; chown -R root .jupyter/lab .ipython .local/share/jupyter")
}
