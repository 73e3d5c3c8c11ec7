"""Where jobs run: this process, local workers or a cluster; and the progress of a run."""
