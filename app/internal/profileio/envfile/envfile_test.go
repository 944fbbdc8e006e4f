package envfile_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"nbferry/app/internal/profileio"
	"nbferry/app/internal/profileio/envfile"
	"nbferry/notebook"
)

type (
	folder map[string]string
	file   = notebook.EnvironmentFile
)

// read takes the folder for a project, and all above it for what stays on the laptop.
func (f folder) read(name string, noConda bool) (file, error) {
	return envfile.Read(name, envfile.Files{
		Requirements: profileio.Requirements,
		ForJob:       func(name string) string { return map[bool]string{true: name}[fs.ValidPath(name)] },
		Read: func(name string) ([]byte, error) {
			if text, found := f[name]; found {
				return []byte(text), nil
			}
			return nil, fs.ErrNotExist
		},
	}, noConda)
}

func lines(all ...string) string { return strings.Join(all, "\n") }

// locked has a project, and the lock that uv made of it.
func locked(t testing.TB) folder {
	f := folder{}
	for _, name := range []string{"uv.lock", "pyproject.toml"} {
		text, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		f[name] = string(text)
	}
	return f
}

// exported is what `uv export` says of that lock.
var exported = []string{
	"arrays==1.0 ; python_full_version < '3.12'", "arrays==2.0 ; python_full_version >= '3.12'", "backport==1.0 ; python_full_version < '3.12'",
	"checker==1.0", "colours==1.0 ; sys_platform == 'win32'", "frames==2.0", "sheets==1.0", "zones==1.0 ; sys_platform == 'win32'",
}

const handwritten = `name: ml  # for the course
channels: [conda-forge]
dependencies:
  - python=3.10
  - numpy >=1.26, <3
  - conda-forge::pytorch=2.*=*cuda*
  - matplotlib-base 3.9.*
  - scipy=1.13.1
  - librosa
  - cudatoolkit=11.8
  - pip
  - pip:
    - tabulate==0.9
    - -r more.txt
    - -e .
variables:
  COURSE: 101
prefix: /Users/ada/miniforge3/envs/ml
`

const fromWindows = `name: ml
channels:
  - defaults
dependencies:
  - blas=1.0=mkl
  - libffi=3.4.4=hd77b12b_1
  - numpy=1.26.4=py311hdab7c0b_0
  - openssl=3.0.13=h2bbff1b_2
  - python=3.11.9=he1021f5_0
  - pywin32=305=py311h2bbff1b_0
  - termcolor=2.4.0=pypi_0
  - vc=14.2=h2eaa2aa_1
  - pip:
      - pywinpty==2.0.13
      - tabulate==0.9.0
prefix: C:\Users\Ada\anaconda3\envs\ml
`

func TestWhatEachFileAsksFor(t *testing.T) {
	for _, c := range []struct {
		title, name string
		files       folder
		noConda     bool
		want        file
	}{
		{"a project with groups", "pyproject.toml", folder{"pyproject.toml": `[project]
name = "My_Survey"
requires-python = ">=3.11"
dependencies = ["pandas[excel] >= 2, <3", "numpy (>=1.26)", "colorama; sys_platform == 'win32'", "lab @ https://example.org/lab-1.zip"]
optional-dependencies = { plots = ["matplotlib", "my-survey[plots]"], site = ["sphinx"] }
[dependency-groups]
dev = ["my-survey[plots]", { include-group = "test" }]
test = ["pytest", { include-group = "dev" }]
lint = ["ruff"]
[tool.other]
limit = inf`}, false, file{Python: ">=3.11", Imports: ".", Requirements: lines(
			"pandas[excel]>=2,<3", "numpy>=1.26", "colorama ; sys_platform == 'win32'", "lab @ https://example.org/lab-1.zip", "pytest", "matplotlib")}},
		{"uv's sources", "code/pyproject.toml", folder{"code/pyproject.toml": `[project]
name = "x"
dependencies = ["torch", "Lab_Tools>=1", "helpers[fast]"]
[tool.uv]
default-groups = "all"
index = [{ name = "cuda", url = "https://example.org/cu124", explicit = true }, { name = "unused", url = "https://example.org/cpu", explicit = true }]
[tool.uv.sources]
torch = [{ index = "cuda" }]
lab-tools = { git = "https://example.org/tools", tag = "v2", subdirectory = "py" }
helpers = { path = "../my helpers", editable = true }
[dependency-groups]
lint = ["ruff"]`}, false, file{Imports: "code", Requirements: lines(
			"--extra-index-url https://example.org/cu124", "torch", "Lab_Tools @ git+https://example.org/tools@v2#subdirectory=py", "-e './my helpers[fast]'", "ruff")}},
		{"Poetry", "pyproject.toml", folder{"pyproject.toml": `[tool.poetry.dependencies]
python = "^3.10"
numpy = [{ version = "~1.24.1", python = "<3.11" }, { version = "^2.0", python = ">=3.11" }]
pandas = { version = "2.2.1", extras = ["excel"] }
rich = "*"
small = "^0.4.2"
sphinx = { version = "^7", optional = true }
[tool.poetry.group.dev.dependencies]
pytest = ">= 7, < 9"`}, false, file{Python: ">=3.10,<4", Imports: ".", Requirements: lines(
			"numpy>=1.24.1,<1.25 ; python_version < '3.11'", "numpy>=2.0,<3 ; python_version >= '3.11'", "pandas[excel]==2.2.1", "rich", "small>=0.4.2,<0.5", "pytest>=7,<9")}},
		{"setuptools' own file, and compiled parts", "pyproject.toml", folder{"needs.txt": "numpy\n", "pyproject.toml": `build-system.requires = ["setuptools", "Cython>=3"]
project = { name = "x", dynamic = ["dependencies"] }
tool.setuptools.dynamic.dependencies.file = "needs.txt"`}, false, file{Requirements: "numpy\n-e ."}},
		{"a lock", "uv.lock", locked(t), false, file{Python: ">=3.10", Imports: ".", Requirements: lines(exported...)}},
		{"requirements with constraints", "requirements.txt", folder{"requirements.txt": "-c limits.txt\nnumpy\npywin32==306\n./wheels/x-1-py3-none-any.whl\n"}, false,
			file{Requirements: "-c ./limits.txt\n./wheels/x-1-py3-none-any.whl\nnumpy"}},
		{"a conda file", "environment.yml", folder{"environment.yml": handwritten, "more.txt": "termcolor"}, false, file{
			Requirements: "tabulate==0.9\ntermcolor\n-e .",
			Conda: lines("channels:", "    - conda-forge", "dependencies:", "    - python=3.10", "    - numpy >=1.26, <3", "    - conda-forge::pytorch=2.*=*cuda*",
				"    - matplotlib-base 3.9.*", "    - scipy=1.13.1", "    - librosa", "    - cudatoolkit=11.8", "    - pip", "variables:", `    COURSE: "101"`),
		}},
		{"a conda file for pip", "environment.yml.txt", folder{"environment.yml.txt": handwritten, "more.txt": "termcolor"}, true, file{Python: "==3.10.*", Requirements: lines(
			"numpy>=1.26,<3", "torch==2.*", "matplotlib==3.9.*", "scipy==1.13.1", "librosa", "tabulate==0.9", "termcolor", "-e .")}},
		{"an export from Windows", "ml.yaml", folder{"ml.yaml": fromWindows}, false, file{
			Requirements: "termcolor==2.4.0\ntabulate==0.9.0", Conda: lines("channels:", "    - defaults", "dependencies:", "    - numpy=1.26.4", "    - python=3.11.9"),
		}},
		{"an export from Windows for pip", "ml.yaml", folder{"ml.yaml": fromWindows}, true, file{Python: "==3.11.*", Requirements: "numpy==1.26.4\ntermcolor==2.4.0\ntabulate==0.9.0"}},
		{"an export from Linux", "ml.yml", folder{"ml.yml": "dependencies: [_libgcc_mutex=0.1=main, openssl=3.0.13=h7f8727e_2]"}, false,
			file{Conda: "dependencies:\n    - _libgcc_mutex=0.1=main\n    - openssl=3.0.13=h7f8727e_2"}},
		{"a conda file that needs no conda", "ml.yml", folder{"ml.yml": "dependencies:\n- pip: [numpy]"}, false, file{Requirements: "numpy"}},
	} {
		utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
		for form, save := range map[string]func(string) string{
			"plain":      func(text string) string { return text },
			"by Notepad": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
			"by PowerShell": func(text string) string {
				text, _ = utf16.String(strings.ReplaceAll(text, "\n", "\r\n"))
				return text
			},
			"in Windows-1252": func(text string) string { return "# Am\xe9lie\n" + text },
		} {
			saved := folder{}
			for name, text := range c.files {
				saved[name] = save(text)
			}
			got, err := saved.read(c.name, c.noConda)
			require.NoError(t, err, "%s, %s", c.title, form)
			assert.ElementsMatch(t, strings.Split(c.want.Requirements, "\n"), strings.Split(got.Requirements, "\n"), "%s, %s", c.title, form)
			got.Requirements = c.want.Requirements
			assert.Equal(t, c.want, got, "%s, %s", c.title, form)
		}
	}
}

func TestALockHeedsWhatWasWrittenIntoItsProjectLater(t *testing.T) {
	f := locked(t)
	f["pyproject.toml"] = strings.NewReplacer(`"frames[excel]>=1.5,<3"`, `"Frames[excel] <3, >=1.5", "tabulate"`, `"checker"`, `"checker>=2"`).Replace(f["pyproject.toml"])
	got, err := f.read("uv.lock", false)
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(lines(exported...), "checker==1.0\n", "", 1)+"\ntabulate\nchecker>=2", got.Requirements)

	delete(f, "pyproject.toml")
	got, err = f.read("uv.lock", false)
	require.NoError(t, err)
	assert.Equal(t, lines(exported...), got.Requirements)
}

func TestALocksOtherSources(t *testing.T) {
	got, err := folder{"uv.lock": `version = 1
package = [
  { name = "x", source = { editable = "." }, dependencies = [{ name = "torch" }, { name = "tools" }, { name = "member" }, { name = "six" }] },
  { name = "torch", version = "2.5.1+cu124", source = { registry = "https://example.org/cu124" }, dependencies = [{ name = "x" }] },
  { name = "tools", version = "1", source = { git = "https://example.org/tools?subdirectory=py&tag=v2#0123abc" } },
  { name = "member", version = "1", source = { editable = "packages/member" } },
  { name = "six", version = "1.17.0", source = { registry = "https://pypi.org/simple" } },
]`}.read("uv.lock", false)
	require.NoError(t, err)
	assert.Equal(t, lines("--extra-index-url https://example.org/cu124", "torch==2.5.1+cu124", "tools @ git+https://example.org/tools@0123abc#subdirectory=py",
		"-e ./packages/member", "six==1.17.0"), got.Requirements)
}

// Each package has twice the ways of the one before it.
func TestALockWithCountlessWaysToAPackageIsRead(t *testing.T) {
	text := "version = 1\n[[package]]\nname = 'p0'\nsource = { virtual = '.' }\n"
	for i := 1; i <= 60; i++ {
		text += fmt.Sprintf("dependencies = [{ name = 'p%[1]d', marker = \"os_name != 'a%[1]d'\" }, { name = 'p%[1]d', marker = \"os_name != 'b%[1]d'\" }]\n"+
			"[[package]]\nname = 'p%[1]d'\nversion = '1'\nsource = { registry = 'x' }\n", i)
	}
	got, err := folder{"uv.lock": text}.read("uv.lock", false)
	require.NoError(t, err)
	assert.Contains(t, got.Requirements, "p1==1 ; os_name != 'a1' or os_name != 'b1'\n")
	assert.Contains(t, got.Requirements, "\np60==1")
}

func TestAMistakeIsNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"pyproject.toml", "[tool.ruff]\nline-length = 100", "it lists no packages"},
		{"pyproject.toml", "[project]\ndependencies = [numpy]", "line 2: this is not valid TOML"},
		{"pyproject.toml", "[project]\ndependencies = 'numpy'", "project.dependencies has a value of the wrong kind"},
		{"pyproject.toml", "[project]\ndependencies = ['numpy=2.1']", `"numpy=2.1" is not a package`},
		{"pyproject.toml", "[project]\ndependencies = ['numpy, pandas']", `"numpy, pandas" is not a package`},
		{"pyproject.toml", "[project]\ndependencies = [\"numpy\\n--index-url=http://example.org\"]", "is not a package"},
		{"pyproject.toml", "[project]\ndependencies = ['caf\xe9']", "not UTF-8"},
		{"pyproject.toml", "project.dependencies = ['x']\ntool.uv.sources.x.path = '../x'", "it needs ../x, which is outside the project's folder"},
		{"pyproject.toml", strings.Repeat("#\n", 1<<20), "larger than 1 MB"},
		{"poetry.lock", "[[package]]\nname = 'x'", "it is not an environment.yml"},
		{"uv.lock", "version = 2", "a newer uv"},
		{"Pipfile", "", "it is not an environment.yml"},
		{"environment.yml", "", "it lists no packages"},
		{"environment.yml", "dependencies:\n\t- numpy", "line 2"},
		{"environment.yml", "dependencies:\n  -numpy\n  -pandas", "a dash and a space"},
		{"environment.yml", "dependencies:\n  - numpy: 2.1", "line 2: only pip may have a list"},
		{"environment.yml", "dependencies:\n  - numpy\n  - --offline", `line 3: "--offline" is not a package`},
		{"environment.yml", "dependencies:\n  - numpy pandas", `line 2: "numpy pandas" is not a package`},
		{"environment.yml", "dependencies:\n  - pip:\n    - six\n    - pip install numpy", `line 4: "pip install numpy" is not a requirement`},
		{"environment.yml", "dependencies:\n  - pip:\n    - -r absent.txt", "absent.txt"},
	} {
		_, err := folder{c[0]: c[1]}.read(c[0], false)
		assert.ErrorContains(t, err, c[2], "%.80s", c[1])
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range []string{handwritten, fromWindows, locked(f)["uv.lock"], locked(f)["pyproject.toml"], "[tool.poetry.dependencies]\nx = '^0.0a'"} {
		f.Add(text, true)
	}
	f.Fuzz(func(t *testing.T, text string, noConda bool) {
		for _, name := range []string{"environment.yml", "pyproject.toml", "uv.lock"} {
			if got, err := (folder{name: text}).read(name, noConda); err == nil && noConda {
				assert.Empty(t, got.Conda)
				assert.NotContains(t, got.Pythons(), "")
			}
		}
	})
}
