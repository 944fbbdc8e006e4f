// Package job holds the programs that run on the cluster. They need only bash
// 4.2, coreutils and the standard library of Python 3.6, and know nothing of the
// user's computer, which may be off.
//
// Every job gets the folders core, agent, python and sampler, and a main part: batch, or server with the folders
// of an app. The files arrive side by side, so no two may have the same name. A main part has a main.sh,
// which defines nbf_main.
package job

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io/fs"
	"strings"
	"sync"
)

//go:embed */*.sh */*.py */*.js
var files embed.FS

var (
	// Core claims the job's folder, sets the shell up and cleans up. The job begins in its wrapper.sh.
	Core = Folder("core")
	// Agent is the one way into the job.
	Agent = Folder("agent")
	// Python finds or builds the Python environment, and registers its kernel.
	Python = Folder("python")
	// Sampler measures what the job uses.
	Sampler = Folder("sampler")
	// Handout copies a course's files. Only a job that has one gets it, and the login node runs it too.
	Handout = Folder("handout")
	// Batch runs a batch job's work.
	Batch = Folder("batch")
	// Server supervises an app, and shows nbferry in its pages.
	Server = Folder("server")
)

var folders sync.Map

// Folder returns one of this package's folders. It is the same value each time.
func Folder(name string) fs.FS {
	folder, _ := folders.LoadOrStore(name, must(fs.Sub(files, name)))
	return folder.(fs.FS)
}

// Served is the main part of a job that serves an app from these folders. It is the same value each time.
func Served(names ...string) fs.FS {
	all := sideBySide{Server}
	for _, name := range names {
		all = append(all, Folder(name))
	}
	main, _ := folders.LoadOrStore("server "+strings.Join(names, " "), &all)
	return main.(fs.FS)
}

// sideBySide has the files of several folders.
type sideBySide []fs.FS

func (s *sideBySide) Open(name string) (file fs.File, err error) {
	for _, folder := range *s {
		if file, err = folder.Open(name); err == nil {
			break
		}
	}
	return file, err
}

func (s *sideBySide) Glob(pattern string) (names []string, _ error) {
	for _, folder := range *s {
		names = append(names, must(fs.Glob(folder, pattern))...)
	}
	return names, nil
}

// Text returns an embedded file with LF line ends, which a Windows checkout may have changed.
func Text(folder fs.FS, name string) string {
	return strings.ReplaceAll(string(must(fs.ReadFile(folder, name))), "\r\n", "\n")
}

// archives has each Archive by its main folder, as compressing takes a while.
var archives sync.Map

// Archive returns the files of a job with that main folder, as a .tar.gz in base64.
func Archive(main fs.FS) string {
	if made, ok := archives.Load(main); ok {
		return made.(string)
	}
	made := pack(Core, Agent, Python, Sampler, main)
	archives.Store(main, made)
	return made
}

// Checksum is the SHA-256 of Archive's .tar.gz, in hexadecimal.
func Checksum(main fs.FS) string {
	return fmt.Sprintf("%x", sha256.Sum256(must(base64.StdEncoding.DecodeString(Archive(main)))))
}

// AgentArchive is Archive with the agent alone.
var AgentArchive = sync.OnceValue(func() string { return pack(Agent) })

// FilesArchive is the agent that serves a login node's files. No job gets the folder files.
var FilesArchive = sync.OnceValue(func() string { return pack(Agent, Folder("files")) })

// HandoutArchive is Archive with the programs that hand a course out.
var HandoutArchive = sync.OnceValue(func() string { return pack(Handout) })

func pack(folders ...fs.FS) string {
	var text strings.Builder
	encoded := base64.NewEncoder(base64.StdEncoding, &text)
	compressed := gzip.NewWriter(encoded)
	archive := tar.NewWriter(compressed)
	for _, folder := range folders {
		for _, name := range must(fs.Glob(folder, "*")) {
			data := Text(folder, name)
			_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data))}) // The write has its error too.
			must(archive.Write([]byte(data)))
		}
	}
	_, _, _ = archive.Close(), compressed.Close(), encoded.Close() // They write to memory.
	return text.String()
}

// must is for calls on embedded files, which fail only by a mistake in the program.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
