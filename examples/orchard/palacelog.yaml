wing: orchard
rooms:
  - name: graphql-switch
    description: The move from REST to GraphQL
    keywords: [graphql, rest, pagination]
  - name: auth-migration
    description: The move from session cookies to OAuth tokens
    keywords: [auth, oauth, cookie]
  - name: deploys
    description: CI, releases and rollbacks
    keywords: [deploy, rollback, hotfix, pipeline]
