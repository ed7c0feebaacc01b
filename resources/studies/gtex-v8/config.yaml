# GTEx v8 (GRCh38). Both papers' analyses on a later release than theirs: AH and allelic imbalance at GTEx's eGenes
# (q <= 0.05) in 49 tissues, from expression and genotypes. Delete the rows that you do not need.
# Without dbGaP access, use `osetra init DIR --gtex FOLDER --genotypes PANEL` instead.
#
# Put these in data/, beside config/, and unpack the archives there:
#   GTEx_Analysis_v8_eQTL_expression_matrices.tar, GTEx_Analysis_v8_eQTL_covariates.tar.gz, GTEx_Analysis_v8_eQTL.tar
#   gencode.v26.GRCh38.genes.gtf
#       Open: https://gtexportal.org/home/downloads/adult-gtex, release V8.
#   GTEx_Analysis_2017-06-05_v8_WholeGenomeSeq_838Indiv_Analysis_Freeze.SHAPEIT2_phased.vcf.gz
#   GTEx_Analysis_v8_ASE_WASP_counts_by_subject/
#       CONTROLLED ACCESS: dbGaP phs000424; see https://gtexportal.org/home/protectedDataAccess.
#   E063_15_coreMarks_hg38lift_mnemonics.bed.gz, and the same for E065, E068, E071, E104, E107 and E116
#       Open: https://egg2.wustl.edu/roadmap/data/byFileType/chromhmmSegmentations/ChmmModels/coreMarks/jointModel/final/
#       Zou et al. name the tissues; which Roadmap epigenome and model stands for each is this config's choice.

datasets: config/datasets.tsv

# The papers' own model, on each locus's 50 strongest variants. Without this line the default model runs.
# preset: paper

gtf: data/gencode.v26.GRCh38.genes.gtf
window: 1000000
