package profileio

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func projectWith(t *testing.T, files map[string]string) string {
	t.Helper()
	project := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(project, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(project, name), []byte(text), 0o600))
	}
	return project
}

func withFileRead(t *testing.T, r notebook.Request) notebook.Request {
	t.Helper()
	read, err := WithLocalEnvironment(r)
	require.NoError(t, err)
	return read
}

func TestAProjectsOwnFileIsChosenInOrder(t *testing.T) {
	project := projectWith(t, map[string]string{
		"uv.lock":          "version = 1\npackage = [{name = 'x', source.virtual = '.', dependencies = [{name = 'six'}]}, {name = 'six', version = '1', source.registry = 'r'}]",
		"environment.yml":  "dependencies: [numpy]",
		"pyproject.toml":   "project.dependencies = ['six']",
		"requirements.txt": "tabulate",
	})
	r := notebook.Request{Project: project, Packages: []string{"termcolor"}}
	for _, name := range []string{"uv.lock", "environment.yml", "pyproject.toml", "requirements.txt"} {
		// What was read before counts for nothing.
		r = withFileRead(t, r)
		assert.Equal(t, name, r.FromFile.Name())
		if name == "environment.yml" {
			assert.Equal(t, "pyproject.toml", withFileRead(t, notebook.Request{Project: project, NoConda: true}).FromFile.Name())
		}
		require.NoError(t, os.Remove(filepath.Join(project, name)))
	}
	assert.Zero(t, withFileRead(t, r).FromFile)
}

func TestAProjectMayBeNamedFromHome(t *testing.T) {
	home := projectWith(t, map[string]string{"survey/pyproject.toml": "project.dependencies = ['six']"})
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	got := withFileRead(t, notebook.Request{Project: "~/survey/"}).FromFile
	assert.Equal(t, []string{"six", "."}, []string{got.Requirements, got.Imports})
}

func TestAProjectFileThatListsNothingIsPassedOver(t *testing.T) {
	for text, imports := range map[string]string{"[tool.ruff]\nline-length = 99": "", "[project]\nname = 'x'": "."} {
		got := withFileRead(t, notebook.Request{Project: projectWith(t, map[string]string{"pyproject.toml": text, "requirements.txt": "six"})}).FromFile
		assert.Equal(t, []string{"requirements.txt", "six", imports}, []string{got.Name(), got.Requirements, got.Imports})
	}
}

func TestAProjectsCodeIsImportableBesideACondaFile(t *testing.T) {
	for text, imports := range map[string]string{"[project]\nname = 'x'\ndependencies = ['six']": ".", "broken": ""} {
		got := withFileRead(t, notebook.Request{Project: projectWith(t, map[string]string{"pyproject.toml": text, "environment.yml": "dependencies: [numpy]"})}).FromFile
		assert.Equal(t, []string{"environment.yml", "", imports}, []string{got.Name(), got.Requirements, got.Imports})
	}
}

func TestTheProfileBeatsTheProjectsFile(t *testing.T) {
	project := projectWith(t, map[string]string{"pyproject.toml": "broken", "envs/gpu.yml": "dependencies: [numpy]", "envs/needs.txt": "six"})
	_, err := WithLocalEnvironment(notebook.Request{Project: project})
	require.ErrorContains(t, err, "pyproject.toml: line 1")
	for _, r := range []notebook.Request{
		{Environment: notebook.NoEnvironment}, {Requirements: "x.txt"}, {RequirementsText: "six"}, {Venv: "env"}, {Conda: "ml"}, {Container: "x.sif"},
		{Setup: "module load conda\nconda activate ml"}, {Environment: "cluster:envs/gpu.yml"}, {Environment: "../gpu.yml"},
	} {
		r.Project = project
		assert.Equal(t, r, withFileRead(t, r))
	}
	named := withFileRead(t, notebook.Request{Project: project, Environment: "envs/gpu.yml"})
	assert.Contains(t, named.FromFile.Conda, "numpy")
	assert.Empty(t, named.EnvironmentPath())

	named.Venv = "env"
	_, err = WithLocalEnvironment(named)
	require.ErrorContains(t, err, "not both")

	read, err := WithLocalFiles(notebook.Request{Project: project, Requirements: "envs/needs.txt"})
	require.NoError(t, err)
	assert.Equal(t, "six", read.RequirementsText)
}

func TestASessionFromAnotherComputerKeepsItsPackages(t *testing.T) {
	for _, name := range []string{"", "pyproject.toml"} {
		project := projectWith(t, map[string]string{"pyproject.toml": "project.dependencies = ['six']"})
		r := withFileRead(t, notebook.Request{Project: project, Environment: name})
		require.NoError(t, os.RemoveAll(project))
		r.Project = ""
		assert.Equal(t, "six", withFileRead(t, r).PipText())
		r.Environment = "other.toml"
		assert.Equal(t, "other.toml", withFileRead(t, r).EnvironmentPath())
	}
}

func TestAClassGetsWhatTheFileAsksFor(t *testing.T) {
	project := projectWith(t, map[string]string{"environment.yml": "dependencies: [numpy, pip: [six]]\nprefix: /home/ada/envs/ml"})
	teachers := withFileRead(t, notebook.Request{Environment: filepath.Join(project, "environment.yml")})
	exported := withEnvironmentAsText(teachers)
	assert.Equal(t, notebook.Request{RequirementsText: "six", EnvironmentText: "dependencies:\n    - numpy"}, exported)
	assert.Subset(t, Import{Profile: settings.Profile{Request: exported}}.Commands(), []string{"conda env create --file environment.yml  # which holds:", "        - numpy", "    six"})

	// A shared environment is found by these.
	students := withFileRead(t, exported)
	assert.Equal(t, []string{teachers.FromFile.Conda, teachers.PipText()}, []string{students.FromFile.Conda, students.PipText()})
	students.NoConda = true
	assert.Equal(t, "six\nnumpy", withFileRead(t, students).PipText())

	assert.Equal(t, "cluster:/course/uv.lock", onCluster(notebook.Request{Environment: "/course/uv.lock"}).Environment)
}
