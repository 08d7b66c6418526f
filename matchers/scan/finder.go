package scan

import "slices"

// A finder finds some of a Set's triggers.
type finder interface {
	// sift appends a hit for each occurrence of a trigger. An occurrence belongs
	// to one window of block; this call is for the one that starts at from.
	sift(hits []hit, block []byte, from int, triggers []trigger) []hit
}

// A hit is a position within an occurrence of a trigger.
type hit struct {
	at      int
	trigger int32
}

// maxCombs is how many combs or rakes are worth running in place of one fine sieve.
func maxCombs() int {
	if canComb() {
		return 4
	}
	return 0
}

// findersFor shares out the triggers. Those of the finest gauges go to combs and rakes, as far as they fit.
func findersFor(triggers []trigger, combs int) []finder {
	var byGauge [len(gauges)][]int
	for i, t := range triggers {
		g := 0
		for g+1 < len(gauges) && gauges[g+1].shortest() <= len(t.text) {
			g++
		}
		byGauge[g] = append(byGauge[g], i)
	}
	var finders []finder
	var short []int
	for g, indexes := range byGauge {
		holds := combHolds
		if gauges[g].shortest() >= rakeShortest {
			holds = rakeHolds
		}
		// A comb or a rake costs about as much as one sample in each word.
		if samples := word / gauges[g].stride; len(indexes) > min(combs*holds-len(short), max(samples*holds, 2*samples*combHolds)) {
			finders = append(finders, newSieve(gauges[g], triggers, indexes))
		} else {
			short = append(short, indexes...)
		}
	}
	slices.SortStableFunc(short, func(i, j int) int { return len(triggers[i].text) - len(triggers[j].text) })
	for len(short) > 0 {
		n := min(len(short), rakeHolds)
		if len(short) <= combHolds || len(triggers[short[0]].text) < rakeShortest {
			n = min(n, combHolds)
			finders = append(finders, newComb(triggers, short[:n]))
		} else {
			finders = append(finders, newRake(triggers, short[:n]))
		}
		short = short[n:]
	}
	return finders
}

// rarity is roughly the information in a piece of a log, in bits.
func rarity(text string) (sum int) {
	const letters = "46553666488554458443578868" // a to z
	for i := range len(text) {
		switch c := lower(text[i]); {
		case 'a' <= c && c <= 'z':
			sum += int(letters[c-'a'] - '0')
		case c == ' ', c == '-', '0' <= c && c <= '9':
			sum += 4
		default:
			sum += 5
		}
	}
	return sum
}
