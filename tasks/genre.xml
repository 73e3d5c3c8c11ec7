<?xml version="1.0" encoding="UTF-8"?>
<task version="1" description="Genre recognition from the common features, scored on artist-disjoint folds.">
  <dataset id="music" table="../../shared/data/genres/labels.csv" group="artist_id"/>
  <extraction features="common"/>
  <training id="model" target="genre" classifier="rbf_svm"/>
  <validation>
    <method>
      <cross_validation folds="fold"/>
    </method>
  </validation>
</task>
