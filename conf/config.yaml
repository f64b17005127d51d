# Later entries win, and the command line wins over all. `schema/…` holds the defaults of the typed
# configs in rlx/config/; `python train.py --cfg job` prints every key.
defaults:
  - schema/run
  - _self_
  - env: cartpole
  - algorithm: ppo
  - suite: null
  - recipe: best
  - seeds: null
  - tuning: null
  - experiment: null
  - override hydra/sweeper: rlx
  - override hydra/launcher: joblib
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  run:
    dir: outputs/${rlx_choice:algorithm}_${rlx_choice:env}_${now:%Y%m%d_%H%M%S}_${rlx_token:}
  sweep:
    dir: outputs/sweep_${now:%Y%m%d_%H%M%S}_${rlx_token:}
  # rlx writes config.yaml itself, once it knows that the folder holds no other run.
  output_subdir: null
  job:
    name: rlx-train
  help:
    template: |
      Train, sweep or tune: rlx-train [-m] [group=option] [key=value] [-cd DIR]

        rlx-train algorithm=poem env=lunar_lander seed=1
        rlx-train env=my_module:MyEnv-v0 +env.kwargs.size=8
        rlx-train -m algorithm=ppo,poem env=lunar_lander seeds=ten
        rlx-train -m algorithm=poem env=lunar_lander tuning=poem
        rlx-train -m algorithm=ppo,my_module.MyVariant suite=classic tuning=ppo seeds=auto
        rlx-train -m -cd STUDY_FOLDER -cn best seeds=ten

      hydra.run.dir=DIR (with -m, hydra.sweep.dir=DIR) picks the folder. The same command on the
      same folder resumes it. hydra.launcher.n_jobs=N limits a sweep's parallel jobs, and
      hydra.sweeper.dry_run=true lists what it would do.

      == Groups ==
      ${rlx_groups:}
      == Keys ==
      $CONFIG
