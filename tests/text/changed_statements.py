"""Made-up pairs of an earlier and a later statement by one person, model-labelled."""


def _pairs(text):
    return [tuple(line.split(" | ")) for line in text.strip().splitlines()]


REPLACING = _pairs("""
The deploy window is 16:00. | Correction: the deploy window is 17:30.
Our standup is on Mondays. | Standup has moved to Wednesdays.
We use Redis for the job queue. | We switched the job queue from Redis to RabbitMQ.
Maya is the on-call lead. | Tomas is the on-call lead now.
I drive a Skoda Octavia. | I sold the Skoda, I drive a Kia these days.
The API timeout is 30 seconds. | We raised the API timeout to 90 seconds.
We host the blog on Netlify. | The blog is no longer hosted on Netlify.
My dentist is Dr. Okafor. | My dentist is now Dr. Lindqvist.
Always squash commits before merging. | Don't squash commits before merging anymore.
We decided to store carts in Postgres. | On second thought, let's store carts in DynamoDB instead.
The feature flag is called fast_checkout. | I renamed fast_checkout to express_checkout.
I'm based in Lisbon. | We relocated to Tallinn in the spring.
I work for Brightwater Logistics. | I left Brightwater Logistics last month.
The launch date is March 3. | The launch date has been pushed to April 14.
We write our tests with Mocha. | We're using Vitest for tests instead of Mocha.
I take my coffee with oat milk. | I've stopped taking oat milk in my coffee.
The default branch is master. | The default branch is main from now on.
My favourite editor is Sublime. | These days my favourite editor is Helix.
We release every Friday. | Going forward we release every Tuesday.
Logs are kept for 14 days. | Logs are now kept for 60 days.
I prefer short answers. | Scratch that, I prefer detailed answers.
Use Black to format Python code. | We replaced Black with Ruff.
The design docs live in Confluence. | We moved the design docs to Notion.
My phone number is 555 0142. | My new phone number is 555 0199.
I go to the gym on Tuesdays. | I now go to the gym on Saturdays.
The service listens on port 8080. | The service listens on port 9443 now.
Priya owns the billing module. | Jonas has taken over the billing module from Priya.
I am a vegetarian. | I'm not a vegetarian any more.
We chose Stripe for payments. | We dropped Stripe and went with Adyen.
The wedding is in Seville. | Change of plans: the wedding will be in Granada.
""")

LOOK_ALIKES = _pairs("""
The deploy window is 16:00. | The support window is now 17:30.
Our standup is on Mondays. | Should we move standup to Wednesdays?
We use Redis for the job queue. | We now also use Redis for rate limiting.
We use Redis for the job queue. | We switched the page cache from Redis to Memcached.
Maya is the on-call lead. | Maya is on holiday now.
I drive a Skoda Octavia. | My brother now drives a Kia.
The API timeout is 30 seconds. | If we raised the API timeout to 90 seconds, the import would pass.
We host the blog on Netlify. | The shop is no longer hosted on Netlify.
I live in Porto. | My sister moved to Ghent last week.
I live in Porto. | I moved the sofa to the window.
I live in Porto. | I might move to Ghent next year.
I live in Porto. | I moved to Porto three years ago.
I work at Harbor Tiles. | I now work at night.
I work at Harbor Tiles. | Now I need a cover letter for Juniper Glass.
The staging server is called heron. | We renamed the staging database to egret.
The office is in Leeds. | The office is now closed on Fridays.
I like jazz. | I now like techno.
I prefer tabs for indentation. | I changed my mind, I prefer tea for breakfast.
I prefer tabs for indentation. | I haven't changed my mind, I prefer tabs for indentation.
We decided to use npm for the shop. | From now on the blog uses pnpm.
We write our tests with Mocha. | We tried Vitest instead of Mocha, but went back.
Always squash commits before merging. | Now squash these commits.
The launch date is March 3. | The launch date is still March 3, nothing has moved.
Logs are kept for 14 days. | Backups are now kept for 60 days.
We chose Stripe for payments. | We chose Stripe instead of Adyen for payments.
The service listens on port 8080. | He said "the service listens on port 9443 now".
I am a vegetarian. | I'm no longer a student.
The build is slow. | The build is green now.
We release every Friday. | Just for today we release from the hotfix branch instead.
The design docs live in Confluence. | We haven't moved the design docs to Notion yet.
""")

# Written after the rules, and more loosely worded. The rules miss a good part of these.
LOOSELY_REPLACING = _pairs("""
I have 3 cats. | I have 4 cats now.
our CI runs on Jenkins | we migrated CI to Buildkite over the weekend
My rent is $1,400 a month. | My rent went up to $1,550.
The retro is at 3pm. | Heads up, the retro is at 4pm from now on.
Use yarn to install dependencies. | Stop using yarn, use pnpm.
I'm a nurse at St Brendan's. | I quit nursing and I teach now.
We keep secrets in Vault. | Secrets don't live in Vault anymore.
The bucket is named acme-raw. | The bucket was renamed to acme-landing.
My manager is Ingrid. | I have a new manager, Paulo.
We target Python 3.10. | We now target Python 3.12.
I run 5 km every morning. | I run 8 km every morning these days.
Pull requests need two approvals. | Pull requests only need one approval now.
The cache expires after 10 minutes. | Update: the cache expires after 2 hours.
I use a standing desk. | I no longer use a standing desk.
Let's go with SQLite for the prototype. | Actually let's go with DuckDB for the prototype instead.
We bill customers monthly. | We bill customers quarterly now.
My flight leaves on June 4. | They rebooked me, my flight leaves on June 6 now.
Commit messages are in German. | From now on commit messages are in English.
I live in Leeds with my partner. | Since I moved to York, the commute is easy.
The admin panel is at admin.example.org. | The admin panel moved to ops.example.org.
""")

LOOSE_LOOK_ALIKES = _pairs("""
I have 3 cats. | I have 4 meetings now.
We support Linux. | We now support Windows.
I speak French. | I now speak German.
Maya is in Paris. | Tom is in Paris now.
We use Redis for Alpha. | We now use Redis for Beta.
I work at Harbor Tiles. | I left Harbor Tiles at five and went home.
I live in Porto. | We moved to Kubernetes last week.
I live in Porto. | I moved to Chapter Five.
I live in Japan. | I moved to Osaka last month.
The retro is at 3pm. | The retro is now in Room Four.
Use yarn to install dependencies. | I dropped my yarn on the floor.
The test takes 3 seconds. | Now run the test 10 times.
We keep secrets in Vault. | Why don't secrets live in Vault anymore?
I love Lisbon. | I left Lisbon on Sunday.
The bucket is named acme-raw. | Don't rename the bucket to acme-landing.
My manager is Ingrid. | Her manager is Paulo now.
I use a standing desk. | I no longer use a mouse.
We bill customers monthly. | We bill resellers quarterly now.
My brother is in Oslo. | My brother is no longer single.
My car is a Fiat. | Your car is a Volvo now.
""")
