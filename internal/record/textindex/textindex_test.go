package textindex

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func add(t *testing.T, db *store.DB, documents ...Document) (blocks []int64) {
	t.Helper()
	check(t, db.Update(t.Context(), func(tx *sql.Tx) (err error) {
		blocks, err = Add(t.Context(), tx, documents...)
		return err
	}))
	return blocks
}

func find(t *testing.T, db *store.DB, piece string, since int64) (ids []int64) {
	t.Helper()
	runs, err := Search(t.Context(), db.Reader, piece, since)
	check(t, err)
	for _, r := range runs {
		ids = append(ids, r.ID)
	}
	slices.Sort(ids)
	return ids
}

func TestSearch(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		texts := [][]string{
			{"0/6 nodes are available: 3 Insufficient cpu", "exit status 137"},
			{"dial tcp 10.0.1.2:443: i/o timeout", "exit status 2", `pod "etcd-xkzlp" is 100% gone`},
			{"dial tcp 10.0.9.9:443:\ti/o  timeout", "should support IPv6 pods", "Größe überschritten"},
		}
		for i, texts := range texts {
			add(t, db, Document{Run: Run{ID: int64(i), Finished: int64(10 * i)}, Texts: texts})
		}
		for piece, want := range map[string][]int64{
			"insufficient CPU":        {0},
			"sufficient cp":           {0},
			"3 Insufficient cpu":      {0},
			"4 Insufficient cpu":      nil,
			"exit status":             {0, 1},
			"exit status 137":         {0},
			"exit status 3":           nil,
			"443: i/o timeout":        {1, 2},
			"10.0.9":                  {2},
			"xkzlp":                   {1},
			"pod “etcd-xk":            {1},
			"should support IPv":      {2},
			"pv6":                     {2},
			"GRÖßE":                   {2},
			"100% gone":               {1},
			"dial%timeout":            nil,
			"exit_status":             nil,
			"cpu exit":                nil, // two texts are not one
			"status \x01":             {0, 1},
			"'; DROP TABLE state; --": nil,
		} {
			if got := find(t, db, piece, 0); !slices.Equal(got, want) {
				t.Errorf("%q is in %v, want %v", piece, got, want)
			}
		}
		if got := find(t, db, "timeout", 11); !slices.Equal(got, []int64{2}) {
			t.Errorf("the later runs are %v", got)
		}
	})
}

// randomDocuments returns enough runs for several blocks, whose texts have much in common.
func randomDocuments(random *rand.Rand) []Document {
	words := strings.Fields("pod node failed to dial 10.0.1.7 10.0.2.7 x509 e2e etcd-xkzlp etcd-b7c2d https: (ready) 1 137")
	documents := make([]Document, 300)
	for i := range documents {
		documents[i].ID = int64(i)
		for range random.IntN(30) {
			text := make([]string, 4+random.IntN(4))
			for j := range text {
				text[j] = words[random.IntN(len(words))]
			}
			documents[i].Texts = append(documents[i].Texts, strings.Join(text, " "))
		}
	}
	return documents
}

// TestSearchIsASubstringSearch compares the index with strings.Contains, also after runs are removed.
func TestSearchIsASubstringSearch(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		random := rand.New(rand.NewPCG(1, 2))
		documents := randomDocuments(random)
		blocks := slices.Concat(add(t, db, documents[:100]...), add(t, db, documents[100:]...))
		if blocks[len(blocks)-1] < 3 {
			t.Fatalf("too few blocks: %v", blocks)
		}
		check(t, db.Update(t.Context(), func(tx *sql.Tx) error {
			for i := 0; i < len(documents); i += 9 {
				check(t, Remove(t.Context(), tx, blocks[i], documents[i].ID))
				documents[i].Texts = nil
			}
			return nil
		}))
		for tried := 0; tried < 40; {
			source := strings.Join(documents[random.IntN(len(documents))].Texts, " ")
			start := random.IntN(len(source) + 1)
			piece := Fold(source[start:min(len(source), start+8+random.IntN(20))])
			if _, middle, _ := cutEdges(piece); !strings.ContainsAny(middle, "abcdefghijklmnopqrstuvwxyz") {
				continue
			}
			tried++
			var want []int64
			for _, d := range documents {
				if strings.Contains(strings.Join(d.Texts, "\n"), piece) {
					want = append(want, d.ID)
				}
			}
			if got := find(t, db, piece, 0); !slices.Equal(got, want) {
				t.Errorf("%q is in %v, want %v", piece, got, want)
			}
		}
	})
}

func TestExpireLeavesNothingOfOldBlocks(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		filler := strings.Repeat("7", blockBytes)
		for i := range int64(2) {
			texts := []string{"shared " + filler, fmt.Sprintf("own %c", 'a'+i)}
			add(t, db, Document{Run: Run{ID: i}, Recorded: 10 * i, Texts: texts})
		}
		check(t, db.Update(t.Context(), func(tx *sql.Tx) error { return Expire(t.Context(), tx, 5) }))
		left, err := store.Column[string](t.Context(), db.Reader, `SELECT templates FROM history_template_pages`)
		check(t, err)
		if !slices.Equal(left, []string{"shared " + placeholder + "\n\nown b"}) {
			t.Errorf("the templates are %q", left)
		}
		if got := find(t, db, "shared", 0); !slices.Equal(got, []int64{1}) {
			t.Errorf("the runs are %v", got)
		}
	})
}

func TestLongestConstant(t *testing.T) {
	got := LongestConstant("pod etcd-xkzlp on 10.0.0.1 was Evicted: disk is full after 3s")
	if got != "was Evicted: disk is full after" {
		t.Errorf("got %q", got)
	}
}

func TestPostgreSQLDoesNotCompressTheIndex(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t, storetest.Postgres(t))
	add(t, db, Document{Texts: []string{strings.Repeat("pod 7 ", blockBytes)}})
	var compressed bool
	check(t, db.Reader.QueryRowContext(t.Context(), `SELECT
		pg_column_size(templates) < length(templates) OR pg_column_size(variables) < length(variables)
		FROM history_template_pages, history_text_blocks`).Scan(&compressed))
	if compressed {
		t.Error("a page or a block is stored compressed")
	}
}
