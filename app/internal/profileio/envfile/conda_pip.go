package envfile

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	systemLibrary = regexp.MustCompile(`^(_.*|lib.*|ld_impl_.*|xorg-.*|aws-c-.*|aws-(checksums|crt-cpp|sdk-cpp)|fonts?-.*|.*-openmp|openmp|python_abi|python-gil|cpython|` +
		`blas|blas-devel|openblas|mkl|mkl[_-].*|tbb|tbb-devel|bzip2|xz|xz-.*|zlib|zlib-ng|zstd|lz4-c|lzo|snappy|c-blosc2?|brotli-bin|ca-certificates|openssl|krb5|keyutils|` +
		`c-ares|cyrus-sasl|openldap|ncurses|readline|sqlite|tk|tzdata|expat|icu|pcre2?|gettext|glib|glib-tools|dbus|yaml|zeromq|gmp|mpfr|mpc|pthread-stubs|pthreads-win32|` +
		`freetype|fontconfig|harfbuzz|graphite2|cairo|pango|pixman|fribidi|jpeg|openjpeg|lcms2|lerc|giflib|qhull|qt|qt6?-main|qtbase|gstreamer|gst-plugins-.*|` +
		`double-conversion|hdf[45]|geos|proj|re2|glog|gflags|nspr|nss|mysql-(common|libs))$`)
	pythonLibrary = regexp.MustCompile(`^(librosa|libpysal|libcst|libsass|libclang|libtmux|libarchive-c|libsvm)$`)
	// notPython are programs, and packages that only bring others.
	notPython = regexp.MustCompile(`^(pip|conda|conda-.*|mamba|anaconda|anaconda-.*|nb_conda.*|cpuonly|nomkl|pytorch-(cuda|mutex)|cudatoolkit.*|cuda|cuda-(toolkit|version|nvcc|runtime)|` +
		`cudnn|nccl|r|r-.*|bioconductor-.*|nodejs|git|make|gcc.*|gxx.*|gfortran.*|compilers|(c|cxx|fortran)-compiler|openmpi|mpich|mpi|ffmpeg|graphviz|pandoc|openjdk|curl|wget)$`)
	// pipNames are those that conda spells otherwise.
	pipNames = map[string]string{
		"pytorch": "torch", "pytorch-cpu": "torch", "pytorch-gpu": "torch", "tensorflow-gpu": "tensorflow", "tensorflow-base": "tensorflow",
		"matplotlib-base": "matplotlib", "seaborn-base": "seaborn", "numpy-base": "numpy", "geopandas-base": "geopandas", "dask-core": "dask",
		"nbconvert-core": "nbconvert", "pyarrow-core": "pyarrow", "opencv": "opencv-python", "py-opencv": "opencv-python", "py-xgboost": "xgboost",
		"pytables": "tables", "pyqt": "PyQt5", "msgpack-python": "msgpack", "brotli-python": "brotli", "python-graphviz": "graphviz",
		"python-tzdata": "tzdata", "python-fastjsonschema": "fastjsonschema", "python-duckdb": "duckdb", "python-xxhash": "xxhash",
		"jsonschema-with-format-nongpl": "jsonschema", "bleach-with-css": "bleach", "pytorch_geometric": "torch-geometric",
	}
	oneRelease  = regexp.MustCompile(`^(==\d+\.\d+)\..*`)
	bareVersion = regexp.MustCompile(`^=?\d+(\.\d+)*$`)
)

func isSystemLibrary(name string) bool {
	return systemLibrary.MatchString(name) && !pythonLibrary.MatchString(name)
}

// addForPip leaves out what is no Python package.
func (r *reader) addForPip(s condaSpec) error {
	switch {
	case s.name == "python":
		// Sites have one release of each Python.
		r.python = oneRelease.ReplaceAllString(pipVersions(s.version), "$1.*")
	case !isSystemLibrary(s.name) && !notPython.MatchString(s.name):
		return r.addNamed(requirement{name: cmp.Or(pipNames[s.name], s.name), version: pipVersions(s.version)})
	}
	return nil
}

// pipVersions spells conda's versions as pip does. pip has no "or", so of such a choice the last is taken.
func pipVersions(versions string) string {
	var clauses []string
	for clause := range strings.SplitSeq(versions[strings.LastIndex(versions, "|")+1:], ",") {
		number := strings.TrimLeft(clause, "<>=!~")
		operator, stem := strings.TrimSuffix(clause, number), strings.TrimRight(number, ".*")
		switch exact := operator == "" || operator == "=" || operator == "=="; {
		case stem == "":
		case exact && stem != number, bareVersion.MatchString(clause) && strings.Count(stem, ".") < 2:
			clauses = append(clauses, "=="+stem+".*")
		case exact:
			clauses = append(clauses, "=="+stem)
		case operator == "!=":
			clauses = append(clauses, clause)
		default:
			clauses = append(clauses, operator+stem)
		}
	}
	return strings.Join(clauses, ",")
}
