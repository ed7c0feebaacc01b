# Major depression (CONVERGE 2015, GRCh37), with LD from 1000 Genomes, as in Hormozdiari et al. 2017. They do not name
# the population; this config takes the East Asians, as the file's own column of frequencies does.
# The sheet's sample size is 4 / (1/5,303 + 1/5,337).
#
# Put these in data/, beside config/:
#   converge.MDD.summary_stats.2Sep2015.tbl.gz
#       Open. The paper's address is https://www.med.unc.edu/pgc/files/resultfiles/; the PGC's downloads are now at
#       https://pgc.unc.edu/for-researchers/download-results/.
#   1000G/EAS.GRCh37.chr{chrom}.pgen, with its .pvar and .psam
#       Open. The East Asians of 1000 Genomes; docs/studies.md has the commands that make it.

datasets: config/datasets.tsv

# The papers' own model, on each locus's 50 strongest variants. Without this line the default model runs.
# preset: paper

statistics:
  gwas_p: 5.0e-8
  gwas_window: 500000
  datasets:
    Depression:
      # NOT VERIFIED: the file does not say which allele OR.logistic counts. One other program takes ALT_ALLELE.
      # If it is REF_ALLELE, every z has the wrong sign, and nothing else changes. If it differs between variants,
      # the statistics contradict the LD. The default model then withholds most calls, and `paper` none. So run the
      # default first, and trust no call if results/loci.tsv shows a withheld one or `n_set_aside` above 0.
      columns: {effect_allele: ALT_ALLELE, other_allele: REF_ALLELE}
