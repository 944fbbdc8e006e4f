package gui

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"nbferry/app/internal/settings"
)

// scriptScenes have names that the app's own font lacks, and one with no space to break at.
func scriptScenes() []scene {
	names := []string{"졸업 논문", "毕业论文", "Дипломная работа", "卒論データ"}
	profiles := func(w *world) (all []settings.Profile) {
		for _, name := range names {
			p := thesis
			p.Name, p.Request.Project = name, w.folderAt(strings.Repeat("实验数据", 12)+"/"+name)
			all = append(all, p)
		}
		return all
	}
	named := func(w *world) { having([]settings.Cluster{rorqual}, profiles(w)...)(w) }
	return []scene{
		{"scripts-rows", named, func(v *tourist) { v.sees(names[0]) }},
		{"scripts-editor", named, func(v *tourist) { v.click("edit") }},
		{"scripts-files", func(w *world) {
			usual(w)
			// A Mac may keep a syllable as its separate letters.
			w.putOnCluster(append([]string{norm.NFD.String("한글 자료/")}, names...)...)
		}, func(v *tourist) {
			v.click("folder.title")
			v.sees("[한글 자료]")
		}},
	}
}
