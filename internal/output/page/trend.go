package page

import (
	"time"

	"github.com/prow-lookout/lookout/internal/record/history"
)

// A plot is the drawing of the runs on each day.
type plot struct {
	Bars []bar
	Peak int
	// Runs counts the runs on its days, and Total those on any day.
	Runs, Total int
}

type bar struct {
	history.DayCount
	X, Y, Width, Height string
	// Middle is set on the days that the axis names.
	Middle string
}

func plotOf(trend []history.DayCount, total int) plot {
	p := plot{Peak: 1, Total: total}
	for _, d := range trend {
		p.Peak = max(p.Peak, d.Runs)
		p.Runs += d.Runs
	}
	for i, d := range trend {
		slot := 1 / float64(len(trend))
		height := float64(d.Runs) / float64(p.Peak)
		if d.Runs > 0 {
			height = max(height, 0.02)
		}
		b := bar{
			DayCount: d,
			X:        percent((float64(i) + 0.12) * slot),
			Y:        percent(1 - height),
			Width:    percent(0.76 * slot),
			Height:   percent(height),
		}
		if (len(trend)-3-i)%7 == 0 { // one label a week, the last clear of the right edge
			b.Middle = percent((float64(i) + 0.5) * slot)
		}
		p.Bars = append(p.Bars, b)
	}
	return p
}

// FirstDay and LastDay return the ends of what the plot covers.
func (p plot) FirstDay() time.Time { return p.Bars[0].Day }
func (p plot) LastDay() time.Time  { return p.Bars[len(p.Bars)-1].Day }
