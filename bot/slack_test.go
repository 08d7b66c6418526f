package bot_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/bot"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/redacttest"
	"github.com/prow-lookout/lookout/internal/testing/slacktest"
	"github.com/prow-lookout/lookout/report"
)

func TestAMentionGetsOneThreadedReplyWithCauseAndPriorBug(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.knowBugs()
		w.opts.Config.Web.PublicURL = "https://lookout.example.com"
		w.start()
		release := w.gcs.Hold("build-log.txt")
		question := w.ask("why? " + w.run("FAILURE", staticPod))
		w.awaitReply(question, "Looking at "+job)
		release()
		w.reply(question, staticPodCause, "didn't show up", "DEMO-12", "https://lookout.example.com/runs/"+job, "[Right]")
		if posts := w.slack.Posts(); len(posts) != 1 {
			t.Errorf("it answered itself:\n%s", shown(posts))
		}
		blocks := string(w.slack.Posts()[0].Blocks)
		if strings.Count(blocks, `"mrkdwn"`) != strings.Count(blocks, `"verbatim":true`) {
			t.Errorf("Slack may find mentions in these blocks by itself:\n%s", blocks)
		}
	})
}

func TestExactlyOneReply(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.start()
		link := w.run("FAILURE", staticPod)

		// As two events, each delivered again before and after the answer, and then with a preview.
		question := w.slack.Write(slacktest.Message{Channel: channel, User: person, Text: mention + link})
		for retry := range 3 {
			for _, event := range w.slack.Events(question) {
				event.Retry = retry
				w.slack.Send(event)
			}
			if retry == 1 {
				w.idle()
			}
		}
		question.Attachments = json.RawMessage(`[{"title": "Prow", "from_url": "https://prow.ci.openshift.org/view/gs/b/logs/other/1"}]`)
		w.slack.Change(question)
		w.reply(question, staticPodCause)

		w.slack.Fail("chat.postMessage",
			slacktest.Fault{Status: http.StatusInternalServerError, Accepted: true}, slacktest.Fault{RetryAfter: time.Second})
		w.slack.Disconnect()
		accepted, throttled := w.ask(link), w.ask(link)
		w.reply(accepted, staticPodCause)
		w.reply(throttled, staticPodCause)
		if n := len(w.slack.Posts()); n != 3 {
			t.Errorf("%d posts for 3 questions", n)
		}
	})
}

func TestWhatCanBeAsked(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.knowBugs()
		w.slack.LiftRateLimits()
		w.start()
		failed, passed := w.run("FAILURE", staticPod), w.run("SUCCESS", "all good")
		direct := slacktest.Direct(person)
		tarball := gcstest.Gzip(gcstest.Tar(gcstest.Files{"install.log": staticPod + "\n"}))
		archive := w.slack.Upload("logs.tar.gz", []byte(tarball))
		w.slack.Fail("download", slacktest.Fault{Cut: true})
		for _, c := range []struct {
			slacktest.Message
			want string
		}{
			{slacktest.Message{Channel: direct, Text: failed}, staticPodCause},
			{slacktest.Message{Channel: channel, Text: mention + passed}, "passed"},
			{slacktest.Message{Channel: channel, Text: mention + "seen this? ```" + staticPod + "```"}, "DEMO-12"},
			{slacktest.Message{Channel: direct, Text: novel}, "sprocket registry"},
			{slacktest.Message{Channel: channel, Text: mention, Files: []slacktest.File{archive}}, staticPodCause},
			{
				slacktest.Message{Channel: direct, Files: []slacktest.File{w.slack.Upload("empty.log", nil)}},
				"I could not triage empty.log: it is empty",
			},
			{slacktest.Message{Channel: channel, Text: mention + "search static pod never shows up"}, "DEMO-12"},
			{slacktest.Message{Channel: channel, Text: mention + "search zebra"}, "No bug matches"},
			{slacktest.Message{Channel: channel, Text: mention + "search wrong disk size"}, "No bug matches"},
			{slacktest.Message{Channel: channel, Text: mention + "digest ("}, "I cannot make that digest"},
			{slacktest.Message{Channel: channel, Text: mention}, "Mention me"},
			{slacktest.Message{Channel: channel, Text: mention + "Help!"}, "Mention me"},
			{slacktest.Message{Channel: channel, Text: mention + "/etc/passwd"}, "Mention me"},
			{
				slacktest.Message{Channel: channel, Text: mention + "<https://prow.ci.openshift.org/job-history/gs/b/logs/j>"},
				"it lists many runs",
			},
			{
				slacktest.Message{Channel: channel, Text: mention + strings.Replace(failed, "/1001", "/77", 1)},
				"I could not triage " + job + " 77",
			},
		} {
			c.User = person
			w.reply(w.slack.Say(c.Message), c.want)
		}
		w.reply(w.ask(failed+" "+passed+" and again "+failed), "2 runs", staticPodCause, "passed")

		question := w.ask("digest")
		w.idle()
		contains(t, shown(w.slack.Replies(question)), staticPodCause)
	})
}

func TestBugLinks(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		issues := map[string]string{"DEMO-20": staticPod, "DEMO-21": "Please add a dark theme."}
		var down atomic.Bool
		jira := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			switch key := strings.TrimPrefix(r.URL.Path, "/rest/api/2/issue/"); {
			case down.Load():
				panic(http.ErrAbortHandler)
			case issues[key] != "":
				fmt.Fprintf(rw, `{"id": "1", "key": %q, "fields": {"summary": "A report", "description": %q, "created": %q}}`,
					key, issues[key], time.Now().Format("2006-01-02T15:04:05.000-0700"))
			case strings.HasSuffix(key, "/serverInfo"):
				fmt.Fprint(rw, `{"deploymentType": "Cloud"}`)
			case strings.HasSuffix(key, "/field"), strings.HasSuffix(key, "/remotelink"):
				fmt.Fprint(rw, `[]`)
			default:
				http.NotFound(rw, r)
			}
		}))
		defer jira.Close()
		w.opts.Config.Jira.URL = jira.URL
		w.knowBugs()
		w.start()
		link := func(key string) string { return "<https://jira.example.com/browse/" + key + "|" + key + ">" }
		say := func(text string) slacktest.Message {
			return w.slack.Say(slacktest.Message{Channel: watched, User: person, Text: text})
		}
		w.reply(say("I filed "+link("DEMO-20")), "DEMO-12")
		w.replies(say("more on "+link("DEMO-20")), 0)
		w.replies(say("a wish: "+link("DEMO-21")), 0)
		w.replies(say(link("DEMO-404")), 0)
		w.reply(w.ask(link("DEMO-404")), "I could not triage DEMO-404", "no such bug")

		down.Store(true)
		question := w.ask(link("DEMO-20"))
		w.awaitReply(question, "I cannot read DEMO-20 yet")
		down.Store(false)
		w.reply(question, staticPodCause, "DEMO-12")

		if n, err := bot.ForgetBug(t.Context(), w.db, "DEMO-20"); n != 2 || err != nil {
			t.Errorf("forgot %d posts, %v; want 2", n, err)
		}
	})
}

func TestABareMentionTriagesTheFirstMessage(t *testing.T) {
	scenario(t, func(_ *testing.T, w *world) {
		w.start()
		link := strings.Trim(w.run("FAILURE", staticPod), "<>")
		first := w.slack.Say(slacktest.Message{Channel: channel, BotID: "B0PROW", Subtype: "bot_message",
			Attachments: json.RawMessage(`[{"title": "View logs", "title_link": "` + link + `"}]`)})
		w.replies(first, 0) // the channel is not watched
		text := mention + "what happened here?"
		w.slack.Say(slacktest.Message{Channel: channel, Thread: first.TS, User: person, Text: text})
		w.reply(first, staticPodCause)

		w.slack.Revoke("channels:history")
		other := w.slack.Write(slacktest.Message{Channel: channel, User: person, Text: "<" + link + ">"})
		w.slack.Say(slacktest.Message{Channel: channel, Thread: other.TS, User: person, Text: mention})
		w.reply(other, "missing_scope", "give me its link")
	})
}

func TestAnEditedQuestionEditsItsAnswer(t *testing.T) {
	scenario(t, func(_ *testing.T, w *world) {
		w.start()
		question := w.ask("look at this")
		w.reply(question, "Mention me")
		question.Text += " " + w.run("FAILURE", staticPod)
		w.slack.Change(question)
		w.reply(question, staticPodCause)
	})
}

func TestSlashCommand(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.start()
		link := w.run("FAILURE", staticPod)
		contains(t, string(w.slack.Send(w.slack.Command(channel, person, "help"))), "Mention me")
		command := w.slack.Command(channel, person, link)
		w.slack.Send(command)
		w.slack.Send(command)
		w.slack.AddChannel("C0ELSEWHERE")
		w.slack.Send(w.slack.Command("C0ELSEWHERE", person, strings.Trim(link, "<>")))
		for _, place := range []string{channel, slacktest.Direct(person)} {
			posts := w.postsIn(place)
			if len(posts) != 1 {
				t.Fatalf("in %s:\n%s", place, shown(posts))
			}
			contains(t, posts[0].Shown(), staticPodCause, "Asked by <@"+person+">")
		}
	})
}

func TestWatchedChannel(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.start()
		failed := func() string { return strings.Trim(w.run("FAILURE", staticPod), "<>") }
		first := w.run("FAILURE", staticPod)
		for _, m := range []slacktest.Message{
			{Subtype: "bot_message", BotID: "B0PROW", Text: "Job ended. " + first},
			{
				User: "U0APP", BotID: "B0APP",
				Attachments: json.RawMessage(
					`[{"actions": [{"url": "` + strings.ReplaceAll(failed(), "/", `\/`) + `"}]}]`),
			},
			{
				User: "U0APP", BotID: "B0APP",
				Blocks: json.RawMessage(`[{"type": "not_invented_yet", "text": 5, "link": "` + failed() + `"}]`),
			},
		} {
			m.Channel = watched
			if reply := w.reply(w.slack.Say(m), staticPodCause); len(reply.Earlier) > 0 {
				t.Errorf("an answer that nobody waited for was announced: %q", reply.Earlier)
			}
		}
		w.notify(first)                                     // a second time
		w.notify(w.run("SUCCESS", "ok"))                    // whatever the text says
		w.notify(w.run("ABORTED", staticPod))               // by a newer push
		w.notify(strings.Replace(first, "/1001", "/77", 1)) // not there
		// People talking.
		w.slack.Say(slacktest.Message{Channel: watched, User: person, Text: "look: " + failed() + " " + staticPod})
		w.slack.Say(slacktest.Message{Channel: channel, BotID: "B0CHAT", Text: mention + "I did not understand that"})
		w.slack.Say(slacktest.Message{Channel: channel, User: person, Text: "<@" + slacktest.BotUser + "2> hello"})
		w.idle()
		if posts := w.slack.Posts(); len(posts) != 3 {
			t.Errorf("it was not quiet:\n%s", shown(posts[3:]))
		}
	})
}

func TestAnotherBotCannotKeepItTalking(t *testing.T) {
	scenario(t, func(_ *testing.T, w *world) {
		w.start()
		first := w.slack.Say(slacktest.Message{Channel: channel, User: person, Text: w.run("FAILURE", staticPod)})
		for range 3 {
			text := mention + "what do you mean?"
			w.slack.Say(slacktest.Message{Channel: channel, Thread: first.TS, BotID: "B0CHAT", Text: text})
			w.reply(first, staticPodCause)
		}
	})
}

func TestARunThatIsGoingIsAnsweredWhenItEnds(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.start()
		build := w.nextBuild()
		started := gcstest.Files{"started.json": fmt.Sprintf(`{"timestamp": %d}`, time.Now().Unix())}
		link := "<" + w.gcs.PutRun(job, build, started) + ">"
		notification, question := w.notify(link), w.ask(link)
		w.awaitReply(question, "still running")
		if early := w.slack.Replies(notification); len(early) > 0 {
			t.Errorf("unasked, before the end:\n%s", shown(early))
		}
		w.gcs.PutRun(job, build, gcstest.Finished("FAILURE", time.Now(), staticPod+"\n"))
		w.reply(question, staticPodCause)
		w.reply(notification, staticPodCause)
	})
}

func TestTextStaysTextAndSecretsStaySecret(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.slack.LiftRateLimits()
		w.start()
		const hostile = "error: <!channel> <@U0BOSS> ``` <https://evil.example|click> failed"
		plants := redacttest.Plants(1)
		var log strings.Builder
		for _, p := range plants {
			log.WriteString("error: failed to log in: " + p.Text + "\n")
		}
		escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

		// While the work waits, the question is in the database.
		w.slack.Chaos(func(method string) (f slacktest.Fault) {
			if method == "conversations.info" {
				f.RetryAfter = time.Second
			}
			return f
		})
		w.slack.Send(w.slack.Command(channel, person, escape(log.String())))
		var stored string
		w.must(w.db.Reader.QueryRow(`SELECT args FROM requests WHERE kind = 'slack_message'`).Scan(&stored))
		w.slack.Chaos(nil)
		contains(t, stored, "failed to log in")
		redacttest.Absent(t, plants, "the queue", stored)

		w.reply(w.ask(w.run("FAILURE", hostile)), "&lt;!channel&gt;")
		w.ask("search " + escape(hostile))
		w.ask(w.run("FAILURE", log.String()))
		upload := w.slack.Upload("<!channel>.log", []byte(log.String()))
		w.slack.Say(slacktest.Message{Channel: channel, User: person, Text: mention, Files: []slacktest.File{upload}})
		w.idle()
		for _, m := range w.slack.Posts() {
			all := m.Text + m.Shown() + strings.Join(m.Earlier, "\n")
			lacks(t, all, "<!channel>", "<@U0BOSS>", "<https://evil.example")
			redacttest.Absent(t, plants, "a post", all)
		}
		redacttest.Absent(t, plants, "the log", w.log.String())
	})
}

func TestAPrivateBucketIsShownOnlyToItsAudience(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		const bucket = "qe-private-deck"
		cfg := w.opts.Config
		cfg.GCS.PrivateBuckets = []string{bucket}
		cfg.Audiences = config.Audiences{{At: []string{"slack:" + channel}, Sees: []report.Restriction{"bucket:" + bucket}}}
		w.gcs.Put(bucket, "logs/"+job+"/1", gcstest.Finished("FAILURE", time.Now().Add(-time.Minute), staticPod+"\n"))
		w.start()
		link := "<gs://" + bucket + "/logs/" + job + "/1>"
		w.reply(w.ask(link), staticPodCause)
		w.replies(w.notify(link), 0)
		direct := slacktest.Message{Channel: slacktest.Direct(person), User: person, Text: link}
		lacks(t, w.reply(w.slack.Say(direct), "is restricted").Shown(), "kube-apiserver")
		direct.Text = "digest"
		lacks(t, w.reply(w.slack.Say(direct)).Shown(), "kube-apiserver")
	})
}

func TestAChannelThatIsWatchedAndRoutedHearsOnce(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.opts.Config.Prow.Routes = []config.Route{{Jobs: "^" + job + "$", Channel: watched}}
		other := w.gcs.PutRun("unrouted", "1", gcstest.Finished("FAILURE", time.Now(), novel+"\n"))
		w.start()
		w.replies(w.notify(w.run("FAILURE", staticPod)), 0)
		if posts := w.postsIn(watched); len(posts) != 1 || !strings.Contains(posts[0].Shown(), staticPodCause) {
			t.Errorf("want the route's one post, got:\n%s", shown(posts))
		}
		w.reply(w.notify("<"+other+">"), "sprocket registry")
	})
}
