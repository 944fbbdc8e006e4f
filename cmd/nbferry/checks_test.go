//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestMistakesAreToldTogetherBeforeTheQueue(t *testing.T) {
	l := newStudent(t)
	type problem struct {
		Code, Field string
		Others      []problem
		FixAll      *struct{ Change map[string]string } `json:"fix_all"`
	}
	failed := l.begin("run", "--json", "--module", "python/3.11 termcolor fftw", "--package", "tabulte", "--dir", "~/thesis", "--", "true").exits(1)
	p := decode[struct{ Problem problem }](failed).Problem
	told := p.Field + " " + p.Code
	for _, other := range p.Others {
		told += ", " + other.Field + " " + other.Code
	}
	equal(t, "the findings", told, "module module-failed, module module-failed, package package-missing, dir folder-missing")
	equal(t, "the packages of the fix", p.FixAll.Change["package"], "tabulate\ntermcolor")
	holds(t, failed.String(), "The module fftw needs gcc/13 to be loaded first.", "Load gcc/12 first: --module=", "Move termcolor to Packages: ",
		"Use tabulate: --package=tabulate\n", "Create the folder: --create-dir\n", "Skip these checks: --skip-checks\n")
	equal(t, "jobs that were ever made", l.user.Admin(t, "squeue -h -t all -u "+l.user.Name), "")

	_, flags, _ := strings.Cut(failed.stderr.String(), "Fix all: ")
	holds(t, l.runs(append(strings.Fields(flags), "--dir", "~/thesis", "--", "python", "-c", "import os, tabulate, termcolor; print(os.getcwd())")...), l.user.Home+"/thesis")
}
