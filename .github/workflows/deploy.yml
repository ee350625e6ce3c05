# Deploys the branch gh-pages after each build. It is a workflow of its own because it then runs on
# the default branch, the only one that the environment github-pages admits unless told otherwise.
name: Deploy

on:
  workflow_run:
    workflows: [Pages]
    types: [completed]

permissions:
  contents: read
  pages: write
  id-token: write

jobs:
  deploy:
    if: github.event.workflow_run.conclusion == 'success'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency: deploy-pages
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.url }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: gh-pages
      - id: upload
        uses: actions/upload-pages-artifact@v3
        with:
          path: .
      # actions/deploy-pages names a deployment after the commit that is built, and Pages ignores a
      # name that it has seen, as it has when a tag follows main. The commit of gh-pages is new.
      - id: deploy
        uses: actions/github-script@v7
        env:
          ARTIFACT: ${{ steps.upload.outputs.artifact_id }}
        with:
          script: |
            const version = (await exec.getExecOutput("git", ["rev-parse", "HEAD"])).stdout.trim();
            const deployments = "/repos/{owner}/{repo}/pages/deployments";
            const made = await github.request(`POST ${deployments}`, {
              ...context.repo,
              artifact_id: Number(process.env.ARTIFACT),
              pages_build_version: version,
              oidc_token: await core.getIDToken(),
            });
            core.setOutput("url", made.data.page_url);
            for (;;) {
              await new Promise((resume) => setTimeout(resume, 5000));
              const { data } = await github.request(`GET ${deployments}/${version}`, context.repo);
              if (data.status === "succeed") break;
              if (/failed|cancelled|lost/.test(data.status)) throw new Error(data.status);
            }
