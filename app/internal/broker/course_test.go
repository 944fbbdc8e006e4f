package broker

import (
	"testing"

	"nbferry/app/internal/session"
	"nbferry/notebook"
)

func TestACourseReachesTheJobsOfEachSchedulerAndAContainer(t *testing.T) {
	t.Parallel()
	for _, c := range contracts {
		t.Run(string(c.name), func(t *testing.T) {
			t.Parallel()
			r := c.rig(t)
			r.user.Run(t, `mkdir -p teacher/stats && cd teacher/stats && echo answer-42 >é && printf '#!/bin/bash\ngrep answer-42 é\n' >job.sh`)
			requests := []notebook.Request{{Handout: "~/teacher/stats"}}
			if c.name == "slurm" {
				// Only the job can make these copies. The oldest Python has no locale there.
				requests = append(requests, notebook.Request{Handout: "~/teacher/stats", Dir: "$SLURM_TMPDIR", Modules: []string{"apptainer"}, Container: r.site.Image(t)},
					notebook.Request{Handout: "~/teacher/stats", Dir: "$PLACE/labs", Setup: "PLACE=~/mine; export LC_ALL=C", Modules: []string{"python/3.6"}})
			}
			for i, request := range requests {
				run := r.batch(request).WithCommand([]string{"grep answer-42 é"})
				if i == 0 {
					run = r.withFile(request, "cluster:job.sh")
				}
				if s := r.await(r.submit(run).ID, session.Ended); s.Ending != session.Finished || len(s.Alerts) > 0 {
					t.Errorf("job %d ended as %+v", i, s)
				}
			}
		})
	}
}
